/* The tools behind the `perch` command. Each returns one JSON object, to be freed with perch_free.
 * Those that write a dataset write all of it or nothing, and never replace one. */
#ifndef PERCH_TOOLS_H
#define PERCH_TOOLS_H

#include <perch/dataset.h>
#include <perch/group.h>
#include <perch/job.h>

/* docs/importing.md describes the sources and these options. One that does not apply to the source
 * is an error. A column is a name or a number from 1, and several are joined by commas. */
typedef struct perch_import_options {
    size_t size;        /* sizeof this struct; fields added later default to zero */
    const char *source; /* a folder, an .npz, a YAML schema or an edge list; NULL with `edges` */
    const char *output;
    bool undirected; /* add a reverse edge wherever none exists */
    int64_t nodes;   /* 0: as the source says, or else as its tables or its ids imply */

    /* NULL: the source's own, or else one that is made. Otherwise "none"; shares such as
     * "80/10/10"; an OGB scheme or a GraphBolt task; or "FILE[:COLUMN]", a column or a folder. */
    const char *split;
    uint64_t seed; /* of a split that is made at random */

    const char *edges;    /* a file */
    const char *features; /* a file */
    const char *labels;   /* "FILE[:COLUMN]" */
    const char *time;     /* this and the next four are columns of the edges */
    const char *weight;
    const char *source_column;
    const char *destination_column;
    const char *edge_columns;    /* each becomes an edge table */
    const char *id_column;       /* of the files of nodes; "none": their first column is not one */
    const char *feature_columns; /* NULL: all that have no other use */
    const char *header;          /* "yes" or "no", of the edges; NULL: detected */
    const char *node_header;     /* likewise, of the files of nodes */
    const char *dates;           /* "dmy" or "mdy"; NULL: as the dates show */
    bool reverse_all;            /* as `undirected`, but each edge gets a reverse of its own */
    bool text_ids;               /* take every id as text, even one that is a number */

    /* What 0 is among the labels of GraphBolt's links: "negative" or "value". NULL: as they show */
    const char *zero_label;
    bool directed; /* add no reverses, whatever an edge list or an OGB folder seems to be */

    const char *node_types; /* "user,item": the ends are two types; one name: they are one */
    const char *first_id;   /* "0" or "1": the id of the first row, where rows are the nodes */
    const char *no_label;   /* the texts that mean no label, between commas; "": there are none */
} perch_import_options;

/* Converts a graph into a dataset, and describes it as perch_dataset_describe does. */
PERCH_API perch_status perch_import(const perch_import_options *options,
                                    const perch_observer *observer, char **json, perch_error *err);

typedef struct perch_generate_options {
    size_t size;
    const char *output;
    int64_t nodes;    /* 0: 20,000 */
    int64_t edges;    /* directed, so even; 0: 20 per node */
    int64_t features; /* 0: 32 */
    int64_t classes;  /* 0: 8 */
    uint64_t seed;
} perch_generate_options;

/* Writes a symmetric power-law graph with one community per class, and describes it. */
PERCH_API perch_status perch_generate(const perch_generate_options *options,
                                      const perch_observer *observer, char **json,
                                      perch_error *err);

/* Checks every checksum and every id of a dataset, and describes it.
 * PERCH_EFORMAT: it is damaged; the message names the file. */
PERCH_API perch_status perch_verify(const char *dataset, const perch_observer *observer,
                                    char **json, perch_error *err);

/* The same as a collective, for a dataset whose copies or parts lie on several hosts. Each rank
 * checks the parts that it would hold in a job, which must be there. Every rank gets the failure of
 * any. It waits for a slow rank until the observer cancels. */
PERCH_API perch_status perch_verify_in_group(const char *dataset, const perch_group *group,
                                             const perch_observer *observer, char **json,
                                             perch_error *err);

/* For a dataset that was edited on purpose: checks every id, and then replaces the manifest with
 * one that has the files' present dtypes, shapes and checksums. A failure leaves it as it was.
 * Describes the dataset, and lists in `accepted` the files whose checksums are new. */
PERCH_API perch_status perch_accept(const char *dataset, const perch_observer *observer,
                                    char **json, perch_error *err);

typedef struct perch_partition_options {
    size_t size;
    const char *dataset; /* a folder of one part */
    const char *output;
    int64_t parts;      /* from 2 to 256 */
    const char *method; /* "metis" or "stream"; NULL or "auto": METIS if it can hold the graph */
    uint64_t seed;
    const char *budget; /* of memory: "2GB", or "25%" of what is free; NULL: all that is free */

    /* Some of "nodes,edges,train". NULL: all of those that the dataset has. */
    const char *balance;
} perch_partition_options;

/* Writes a dataset in parts, and reports the cut and each part's size. METIS runs in a child
 * process, which has ended by the time this returns.
 * PERCH_EBUDGET: the message gives the memory that is needed. */
PERCH_API perch_status perch_partition(const perch_partition_options *options,
                                       const perch_observer *observer, char **json,
                                       perch_error *err);

typedef struct perch_parts_options {
    size_t size;
    const perch_dataset *dataset; /* wrapped arrays, or a folder of one part */
    const char *output;
    int64_t parts; /* from 2 to 256 */

    /* A u8 vector for each node type, in the order in which they were added: each node's part. */
    const perch_array *owners;
    size_t owner_count;
} perch_parts_options;

/* Writes a dataset in parts that the caller has chosen, and reports the cut and each part's size.
 * PERCH_ERANGE: an owner is not one of the parts. */
PERCH_API perch_status perch_write_parts(const perch_parts_options *options,
                                         const perch_observer *observer, char **json,
                                         perch_error *err);

typedef struct perch_topo_options {
    size_t size;
    const char *machine; /* a machine file; NULL: this host */
} perch_topo_options;

/* Describes a machine. `options` may be NULL. */
PERCH_API perch_status perch_topo(const perch_topo_options *options, const perch_observer *observer,
                                  char **json, perch_error *err);

typedef struct perch_probe_options {
    size_t size;
    const char *output;  /* the machine file to write; NULL: none */
    const char *storage; /* a folder on the disk to measure; NULL: the working folder */
} perch_probe_options;

/* Measures this host's processors, memories and storage, which takes some seconds and a scratch
 * file of 1 GiB, and describes it as perch_topo does. `options` may be NULL. */
PERCH_API perch_status perch_probe(const perch_probe_options *options,
                                   const perch_observer *observer, char **json, perch_error *err);

/* Checks this host as the calling process sees it. Each of `findings` has a `check`, a `status` of
 * ok, note or warning, what was `found`, and a `fix` or null; `ports` lists the RDMA ports. Trouble
 * is a finding, not a failure. It starts CUDA on every GPU, and UCX, which briefly changes the
 * environment. */
PERCH_API perch_status perch_doctor(char **json, perch_error *err);

typedef struct perch_plan_options {
    size_t size;
    perch_dataset *dataset; /* NULL: the job's own, which may be a profile */
    const char *machine;    /* a machine file; NULL: this host */
    int64_t replay;         /* also sample this many real batches, and count what they read */
    bool compare;           /* also cost every built-in policy */
    bool curves;            /* also give the hit rate against the size of a cache */
} perch_plan_options;

/* Runs the job's policy and reports the checked plan, without allocating its stores. `options` may
 * be NULL. */
PERCH_API perch_status perch_plan(const perch_job *job, const perch_plan_options *options,
                                  const perch_observer *observer, char **json, perch_error *err);

typedef struct perch_profile_options {
    size_t size;
    const char *output;
    perch_dataset *dataset; /* NULL: the job's own */
} perch_profile_options;

/* Writes the job's sizes and hotness curves to a small file that perch_plan accepts as a dataset.
 */
PERCH_API perch_status perch_profile(const perch_job *job, const perch_profile_options *options,
                                     const perch_observer *observer, char **json, perch_error *err);

/* Gives `policies`, the Lua source of each built-in by name, and `definitions`, a file that
 * describes the language to the Lua language server. */
PERCH_API perch_status perch_policies(char **json, perch_error *err);

#endif
