/* YAML as a tree whose nodes remember where they were written, so that every complaint about a
 * value can start with "FILE:LINE: ". */
#ifndef PERCH_BASE_DOCUMENT_H
#define PERCH_BASE_DOCUMENT_H

#include "base/arena.h"
#include "base/number.h"

/* The first three hold with aliases expanded. The largest real documents are the manifests of
 * datasets in many parts, where each divided array takes up to 8 KiB and 530 values. */
enum {
    DOCUMENT_MAX_BYTES = 16 << 20,
    DOCUMENT_MAX_DEPTH = 32,
    DOCUMENT_MAX_NODES = 1000000,
    DOCUMENT_MAX_KEYS = 4096, /* of one map */
    DOCUMENT_MAX_ANCHORS = 256,
};

typedef enum doc_kind { DOC_NULL, DOC_SCALAR, DOC_LIST, DOC_MAP } doc_kind;

typedef struct doc_node {
    doc_kind kind;
    const char *place; /* "job.yaml:12" */
    const char *key;   /* its key in a map; in a list, the list's key; else "" */
    const char *text;  /* a scalar's */
    bool quoted;
    struct doc_node *items; /* a list's or a map's, in the order written */
    size_t count;
} doc_node;

/* Places are "NAME:LINE", or just NAME without `numbered`. An empty text gives a DOC_NULL. Repeated
 * keys are refused, and so are a second document and a key in braces without a value. "<<" merges
 * maps, as it does in PyYAML. */
perch_status document_parse(arena *pool, const char *text, const char *name, bool numbered,
                            doc_node *root, perch_error *err);
perch_status document_read(arena *pool, const char *path, doc_node *root, perch_error *err);

/* A map's value, or NULL if it is absent or null. */
const doc_node *doc_find(const doc_node *map, const char *key);
perch_status doc_require(const doc_node *map, const char *key, const doc_node **out,
                         perch_error *err);

perch_status doc_expect(const doc_node *node, doc_kind kind, perch_error *err);

/* Requires a map with no keys but those of a NULL-terminated list. */
perch_status doc_check_keys(const doc_node *map, const char *const *known, perch_error *err);

perch_status doc_text(const doc_node *node, const char **out, perch_error *err);
perch_status doc_integer(const doc_node *node, int64_t least, int64_t most, int64_t *out,
                         perch_error *err);
perch_status doc_real(const doc_node *node, double least, double most, double *out,
                      perch_error *err);
perch_status doc_boolean(const doc_node *node, bool *out, perch_error *err);
perch_status doc_amount(const doc_node *node, amount *out, perch_error *err);
perch_status doc_choice(const doc_node *node, const char *const *choices, int *index,
                        perch_error *err);

/* The same for a map's value, which must be there. */
perch_status doc_text_at(const doc_node *map, const char *key, const char **out, perch_error *err);
perch_status doc_integer_at(const doc_node *map, const char *key, int64_t least, int64_t most,
                            int64_t *out, perch_error *err);

/* Leaves `out` as it is if `node` is NULL. */
static inline perch_status doc_optional_text(const doc_node *node, const char **out,
                                             perch_error *err)
{
    return node ? doc_text(node, out, err) : PERCH_OK;
}

/* Fails with "PLACE: KEY must be EXPECTED, not VALUE". */
#define doc_refuse(node, expected, err) (doc_set_refusal(node, expected, err), PERCH_EINVAL)
void doc_set_refusal(const doc_node *node, const char *expected, perch_error *err);

#endif
