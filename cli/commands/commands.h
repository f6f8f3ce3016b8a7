/* The subcommands. Each is in the file of its name, but for `probe`, which is beside `topo`. */
#ifndef PERCH_CLI_COMMANDS_COMMANDS_H
#define PERCH_CLI_COMMANDS_COMMANDS_H

#include "cli/common/command.h"

extern const command import_command;
extern const command generate_command;
extern const command info_command;
extern const command verify_command;
extern const command partition_command;
extern const command topo_command;
extern const command probe_command;
extern const command doctor_command;
extern const command plan_command;
extern const command profile_command;
extern const command policy_command;
extern const command sample_command;
extern const command bench_command;
extern const command train_command;
extern const command manual_command;
extern const command completion_command;

/* In the order of the help; NULL past the last. */
const command *command_at(size_t index);

#endif
