/* A machine: the components of one host and the links between them. A cluster is several alike.
 *
 * It is a plain value, discovered or read from a file. Whatever its source left out is filled in
 * with an assumption, and marked as one, so that users of a machine need no special cases. */
#ifndef PERCH_PLACEMENT_MACHINE_H
#define PERCH_PLACEMENT_MACHINE_H

#include "base/arena.h"
#include "base/json.h"
#include "device/survey.h"

#include <sched.h>
#include <stdio.h>

typedef enum origin { ORIGIN_ASSUMED, ORIGIN_STATED, ORIGIN_MEASURED } origin;

/* A positive quantity, and where it came from. Rates are per second, and in one direction. */
typedef struct figure {
    double value;
    origin origin;
} figure;

typedef enum component_kind {
    COMPONENT_NUMA,   /* a NUMA node's CPUs and memory controller */
    COMPONENT_MEMORY, /* the DRAM of a NUMA node, or a GPU's own memory */
    COMPONENT_GPU,
    COMPONENT_NIC,
    COMPONENT_PCIE_SWITCH,
    COMPONENT_FABRIC,  /* all of the host's NVSwitches, as one */
    COMPONENT_STORAGE, /* where datasets lie */
} component_kind;

/* A vertex of the link graph. Components are referred to by their index in machine.components. */
typedef struct component {
    component_kind kind;
    const char *name; /* unique: "numa0", "dram0", "gpu3", "vram3", "nic1", "pcie2", ... */
    int numa;         /* the index in machine.nodes of the nearest node; -1: unknown or none */
    size_t uplink;    /* the first link on its way to a NUMA node; meaningless for such a node */
} component;

typedef enum link_kind {
    LINK_MEMORY, /* a NUMA node or a GPU to its own memory */
    LINK_NVLINK, /* GPU to GPU, to the fabric, or to a NUMA node */
    LINK_XGMI,
    LINK_PCIE,
    LINK_SOCKET, /* between NUMA nodes */
    LINK_STORAGE,
} link_kind;

typedef struct machine_link {
    link_kind kind;
    size_t ends[2];   /* of a PCIe link, the end further from the NUMA node comes first */
    figure bandwidth; /* bytes */
    int lanes;        /* how many NVLinks or XGMI links are bonded; 0: not stated, or neither */
} machine_link;

typedef struct numa_node {
    int id; /* the operating system's */
    size_t component;
    size_t memory;       /* the component that is its DRAM */
    figure bytes;        /* installed */
    uint64_t free_bytes; /* on this host, what could be had now; else `bytes` */
    int cpu_count;       /* may be 0, and under a quota fewer than `cpus` */
    cpu_set_t cpus;      /* on this host, those that the process may use; else empty */
} numa_node;

typedef struct machine_gpu {
    size_t component;
    size_t memory;
    const char *model; /* NULL: unknown */
    const char *pci;   /* "0000:3b:00.0"; NULL: unknown */
    figure bytes;
    uint64_t free_bytes; /* once CUDA has opened it, what could be had then; else `bytes` */
    int ordinal;         /* CUDA's number for it, or -1 */
    size_t clique;       /* its index in machine.cliques */
} machine_gpu;

typedef struct machine_nic {
    size_t component;
    const char *name;
    figure bandwidth; /* of its port */
} machine_nic;

/* GPUs that all read one another's memory over NVLink or XGMI. Every GPU is in exactly one. */
typedef struct clique {
    size_t *gpus; /* ascending indices in machine.gpus */
    size_t count;
} clique;

/* How fast the host's processors work, as opposed to how fast its links carry bytes. */
typedef struct machine_rates {
    figure cpu_edges;     /* edges that one CPU samples and relabels */
    figure cpu_rows;      /* rows that one CPU finds in DRAM, were they of no width */
    figure cpu_bytes;     /* bytes of rows that one CPU copies */
    figure gpu_edges;     /* edges that one GPU samples from its own memory */
    figure storage_reads; /* small random reads, with a deep queue */
} machine_rates;

typedef struct machine {
    arena pool;
    const char *name;   /* the host's name, or the file's */
    const char *format; /* "live", "hwloc", "nccl", "nvidia-smi" or "yaml" */
    bool live;          /* it is this host */
    int hosts;          /* identical hosts in the cluster; at least 1 */

    component *components;
    size_t component_count;
    machine_link *links;
    size_t link_count;
    numa_node *nodes; /* by ascending id; at least one */
    size_t node_count;
    machine_gpu *gpus; /* by ordinal, or else by PCI address, or else in the file's order */
    size_t gpu_count;
    machine_nic *nics;
    size_t nic_count;
    clique *cliques; /* by their first GPU */
    size_t clique_count;
    size_t storage; /* the component */

    int cpu_count;       /* that the process may use; at least 1 */
    uint64_t cpu_quota;  /* the CPUs that its cgroup can keep busy; 0 unless `live` */
    uint64_t free_bytes; /* of host memory; on this host, within the cgroup's limit */
    machine_rates rates;
    bool numa_assumed;  /* the source mentions no NUMA node, so `nodes` holds a made-up one */
    bool cpus_assumed;  /* the source leaves out some or all of the CPU counts */
    bool peers_assumed; /* the source does not say whether GPUs are linked, so none are */
    bool peers_refused; /* CUDA denies access over some of the links, which are left out */

    const char **notes; /* a sentence for each thing that was unknown or assumed */
    size_t note_count;
    size_t lasting_note_count; /* the first ones, which no measurement can change */
} machine;

/* This host, as far as the process's cpuset and cgroup let it be used. With `usable`, its GPUs are
 * just those, in that order. */
perch_status machine_discover(const gpu_survey *usable, machine **out, perch_error *err);

/* A described machine, in whichever of the accepted forms the file's content turns out to be. */
perch_status machine_read(const char *path, machine **out, perch_error *err);

/* Writes YAML that machine_read turns into the same components, links and figures, origins
 * included. What only a live machine has, free memory and CPU numbers, is left out. The caller
 * checks the stream for errors. */
void machine_write_yaml(const machine *host, FILE *stream);

/* Brings the notes up to date after bandwidths or rates have been measured. */
perch_status machine_renew_notes(machine *host, perch_error *err);

/* Counts a live machine's CPUs from its nodes' sets, but no more than its quota can keep busy. */
void machine_count_cpus(machine *host);

void machine_free(machine *host);

enum { ROUTE_MAX_STEPS = 16 };

/* The links that bytes cross. Step i goes from links[link].ends[backward] to the other end. */
typedef struct route {
    struct {
        size_t link;
        bool backward;
    } steps[ROUTE_MAX_STEPS];
    size_t step_count;
    double bandwidth; /* of the narrowest link; infinite from a component to itself */
} route;

/* The best way for bytes to go from one component to another. It never passes through a GPU, but
 * for the one whose memory it starts or ends in, or to leave the fabric, which has no other exit.
 * Every component can reach every other. */
route machine_route(const machine *host, size_t from, size_t to);

/* What `perch topo` reports; NULL when memory has run out. */
json_t *machine_describe(const machine *host);

const char *origin_name(origin source);
const char *link_kind_name(link_kind kind);

#endif
