/* What a source says about a machine, and no more. Every reader fills in a spec; machine_build
 * makes the link graph from it and assumes the rest. A figure or a count of 0 is "not stated". */
#ifndef PERCH_PLACEMENT_MACHINE_SPEC_H
#define PERCH_PLACEMENT_MACHINE_SPEC_H

#include "placement/machine/machine.h"

enum {
    MAX_GPUS = 64, /* a set of GPUs fits in a word */
    MAX_NODES = 128,
    MAX_NICS = 256,
    MAX_SWITCHES = 1024,
    MAX_LANES = 1024,
    /* Each end of a route takes a memory link, a PCIe link and one more per switch; a socket link
     * joins the two. */
    MAX_SWITCH_DEPTH = (ROUTE_MAX_STEPS - 5) / 2,
    MAX_HOSTS = 65536,
    NONE = -1,
};

/* No size or rate comes near this, and sums of it stay within 64 bits. */
#define MAX_FIGURE 1e16

/* Where a device is plugged in. */
typedef struct slot {
    int numa;  /* the operating system's id, or NONE; below a switch, the switch's counts */
    int above; /* the index of its PCIe switch, or NONE. A switch comes after the one above it */
    figure pcie;
} slot;

/* NVLinks or XGMI links that work as one. There are none unless lanes or bandwidth is stated. */
typedef struct bond {
    bool xgmi;
    int lanes;
    figure bandwidth;
} bond;

typedef struct spec_node {
    int id;
    figure bytes;
    figure bandwidth;
    bool cpus_stated; /* unlike other counts, cpu_count can truly be 0 */
    int cpu_count;
    cpu_set_t cpus;
} spec_node;

typedef struct spec_gpu {
    slot at;
    const char *model;
    const char *pci; /* as pci_address writes it */
    bool nvidia;     /* by its PCI vendor */
    figure bytes;
    figure bandwidth; /* of its memory */
    bond to_fabric;
    bond to_node;
} spec_gpu;

typedef struct spec_nic {
    slot at;
    const char *name;
    figure bandwidth;
} spec_nic;

typedef struct machine_spec {
    arena pool; /* for the readers; nothing in it outlives the spec */
    const char *name;
    const char *format;
    int hosts;

    spec_node nodes[MAX_NODES]; /* by ascending id */
    size_t node_count;
    slot switches[MAX_SWITCHES];
    size_t switch_count;
    spec_gpu gpus[MAX_GPUS];
    size_t gpu_count;
    spec_nic nics[MAX_NICS];
    size_t nic_count;

    /* Both by [lower index][higher index]. */
    bond peers[MAX_GPUS][MAX_GPUS];
    figure sockets[MAX_NODES][MAX_NODES];
    figure lane_bandwidth; /* for the bonds that state only their lanes */
    bool peers_stated;     /* so GPUs without a bond are known to have none */
    bool peers_refused;

    /* Of the whole host, for the nodes that do not state their own. */
    figure bytes;
    figure memory_bandwidth; /* of each node */
    int cpu_count;

    int storage_numa;
    figure storage_bandwidth;
    machine_rates rates;

    const char **notes;
    size_t note_count;
} machine_spec;

static inline figure stated(double value)
{
    return (figure){value, ORIGIN_STATED};
}

static inline bool is_known(figure quantity)
{
    return quantity.value > 0;
}

static inline bool is_linked(bond link)
{
    return link.lanes > 0 || is_known(link.bandwidth);
}

static inline slot slot_on_node(int numa)
{
    return (slot){.numa = numa, .above = NONE};
}

perch_status spec_create(machine_spec **out, perch_error *err);
void spec_free(machine_spec *spec);

/* The index of the node with this id, or NONE. */
int spec_find_node(const machine_spec *spec, int id);
int spec_find_gpu(const machine_spec *spec, const char *pci);

/* Finds the node or adds it, which moves the nodes with higher ids. */
perch_status spec_add_node(machine_spec *spec, int id, spec_node **out, perch_error *err);
perch_status spec_add_switch(machine_spec *spec, slot at, int *index, perch_error *err);
perch_status spec_add_gpu(machine_spec *spec, slot at, spec_gpu **out, perch_error *err);
perch_status spec_add_nic(machine_spec *spec, slot at, spec_nic **out, perch_error *err);

/* The bond between two different GPUs, in either order. */
bond *spec_peers(machine_spec *spec, size_t a, size_t b);

/* Takes a sentence that will outlive the spec's use; NULL is "out of memory". */
perch_status spec_note(machine_spec *spec, const char *sentence, perch_error *err);

/* Orders GPUs that all have PCI addresses. It must come before any link between them. */
void spec_sort_gpus(machine_spec *spec);

/* Removes the switches with fewer than two things below them, whose links nothing shares. */
void spec_prune_switches(machine_spec *spec);

perch_status machine_build(const machine_spec *spec, machine **out, perch_error *err);

#endif
