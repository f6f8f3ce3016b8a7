/* The table that `nvidia-smi topo -m` prints, checked but not yet interpreted. */
#ifndef PERCH_PLACEMENT_MACHINE_READERS_SMI_TABLE_H
#define PERCH_PLACEMENT_MACHINE_READERS_SMI_TABLE_H

#include "placement/machine/spec.h"

enum { SMI_MAX_DEVICES = MAX_GPUS + MAX_NICS };

/* How two devices are joined. From PIX on, they are ever further apart. */
typedef enum smi_path {
    SMI_SELF,
    SMI_NVLINK,
    SMI_PIX,
    SMI_PXB,
    SMI_PHB,
    SMI_NODE,
    SMI_SYS
} smi_path;

typedef struct smi_cell {
    smi_path path;
    int lanes;
} smi_cell;

typedef struct smi_row {
    const char *label; /* "GPU0", "NIC0" or "mlx5_0" */
    const char *name;  /* from the NIC legend, or else the label */
    smi_cell cells[SMI_MAX_DEVICES];
    cpu_set_t cpus; /* empty if not stated */
    int numa;       /* NONE if not stated */
} smi_row;

typedef struct smi_table {
    smi_row rows[SMI_MAX_DEVICES]; /* the GPUs come first */
    size_t count;
    size_t gpu_count;
} smi_table;

/* Fills in a zeroed table, which then points into `text`. */
perch_status smi_parse(char *text, const char *file, smi_table *table, perch_error *err);

#endif
