/* Typed access to a parsed document. */
#include "base/document.h"

#include "base/names.h"

#include <math.h>
#include <stdio.h>

static const char *const kind_names[] = {
    [DOC_NULL] = "empty",
    [DOC_SCALAR] = "a single value",
    [DOC_LIST] = "a list",
    [DOC_MAP] = "a map of keys to values",
};

void doc_set_refusal(const doc_node *node, const char *expected, perch_error *err)
{
    const bool scalar = node->kind == DOC_SCALAR;
    error_set(err, PERCH_EINVAL, "%s: %s must be %s, not %s%.80s%s", node->place,
              node->key[0] ? node->key : "this", expected, scalar ? "'" : "",
              scalar ? node->text : kind_names[node->kind], scalar ? "'" : "");
}

const doc_node *doc_find(const doc_node *map, const char *key)
{
    for (size_t i = 0; map->kind == DOC_MAP && i < map->count; i++)
        if (same_text(map->items[i].key, key))
            return map->items[i].kind == DOC_NULL ? NULL : &map->items[i];
    return NULL;
}

perch_status doc_require(const doc_node *map, const char *key, const doc_node **out,
                         perch_error *err)
{
    TRY(doc_expect(map, DOC_MAP, err));
    *out = doc_find(map, key);
    return *out ? PERCH_OK : fail(err, PERCH_EINVAL, "%s: '%s' is missing", map->place, key);
}

perch_status doc_expect(const doc_node *node, doc_kind kind, perch_error *err)
{
    return node->kind == kind ? PERCH_OK : doc_refuse(node, kind_names[kind], err);
}

perch_status doc_check_keys(const doc_node *map, const char *const *known, perch_error *err)
{
    TRY(doc_expect(map, DOC_MAP, err));
    int index;
    for (size_t i = 0; i < map->count; i++)
        TRY_AT(choose_name(map->items[i].key, known, "key", &index, err), err, "%s",
               map->items[i].place);
    return PERCH_OK;
}

perch_status doc_text(const doc_node *node, const char **out, perch_error *err)
{
    TRY(doc_expect(node, DOC_SCALAR, err));
    *out = node->text;
    return PERCH_OK;
}

perch_status doc_integer(const doc_node *node, int64_t least, int64_t most, int64_t *out,
                         perch_error *err)
{
    int64_t value;
    if (node->kind == DOC_SCALAR && parse_integer(node->text, &value) && value >= least &&
        value <= most) {
        *out = value;
        return PERCH_OK;
    }
    char expected[128];
    snprintf(expected, sizeof expected, "a whole number from %s to %s", count_text(least).text,
             count_text(most).text);
    return doc_refuse(node, expected, err);
}

perch_status doc_real(const doc_node *node, double least, double most, double *out,
                      perch_error *err)
{
    double value;
    if (node->kind == DOC_SCALAR && parse_real(node->text, &value) && isfinite(value) &&
        value >= least && value <= most) {
        *out = value;
        return PERCH_OK;
    }
    char expected[128];
    snprintf(expected, sizeof expected, "a number from %g to %g", least, most);
    return doc_refuse(node, expected, err);
}

perch_status doc_boolean(const doc_node *node, bool *out, perch_error *err)
{
    if (node->kind == DOC_SCALAR && parse_boolean(node->text, out))
        return PERCH_OK;
    return doc_refuse(node, "true or false", err);
}

perch_status doc_amount(const doc_node *node, amount *out, perch_error *err)
{
    TRY(doc_expect(node, DOC_SCALAR, err));
    TRY_AT(parse_amount(node->text, out, err), err, "%s: %s", node->place, node->key);
    return PERCH_OK;
}

perch_status doc_choice(const doc_node *node, const char *const *choices, int *index,
                        perch_error *err)
{
    TRY(doc_expect(node, DOC_SCALAR, err));
    TRY_AT(choose_name(node->text, choices, node->key, index, err), err, "%s", node->place);
    return PERCH_OK;
}

perch_status doc_text_at(const doc_node *map, const char *key, const char **out, perch_error *err)
{
    const doc_node *node;
    TRY(doc_require(map, key, &node, err));
    return doc_text(node, out, err);
}

perch_status doc_integer_at(const doc_node *map, const char *key, int64_t least, int64_t most,
                            int64_t *out, perch_error *err)
{
    const doc_node *node;
    TRY(doc_require(map, key, &node, err));
    return doc_integer(node, least, most, out, err);
}
