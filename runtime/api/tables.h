/* What the direct calls on a table's rows have in common. */
#ifndef PERCH_RUNTIME_API_TABLES_H
#define PERCH_RUNTIME_API_TABLES_H

#include "runtime/session/session.h"

static inline perch_status find_table(const perch_runtime *runtime, const char *table,
                                      size_t *source, perch_error *err)
{
    REQUIRE(runtime, err);
    REQUIRE(table, err);
    TRY(session_check_process(runtime, err));
    return catalog_table(&runtime->data, table, source, err);
}

#endif
