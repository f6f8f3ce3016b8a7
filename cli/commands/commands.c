#include "cli/commands/commands.h"

#include "base/checked.h"

static const command *const commands[] = {
    &import_command,    &generate_command, &info_command,   &verify_command,
    &partition_command, &topo_command,     &probe_command,  &doctor_command,
    &plan_command,      &profile_command,  &policy_command, &sample_command,
    &bench_command,     &train_command,    &manual_command, &completion_command,
};

const command *command_at(size_t index)
{
    return index < COUNT_OF(commands) ? commands[index] : NULL;
}
