/* What a column's name says about the ends of edges. */
#ifndef PERCH_DATASET_IMPORT_TEXT_COLUMN_NAMES_H
#define PERCH_DATASET_IMPORT_TEXT_COLUMN_NAMES_H

#include "dataset/import/text/cells.h"

/* Whether the name is that of the edges' sources (end 0) or destinations (end 1). */
bool names_an_end(const cell *name, int end);

/* Such as "relation", "edge_id" or "timestamp". */
bool names_no_end(const char *name);

/* Whether the name is the type's, perhaps with "id" after it. */
bool names_type(const char *name, const char *type);

typedef enum name_role {
    ROLE_NONE,
    ROLE_FROM,
    ROLE_TO,
    ROLE_NUMBERED, /* as in "id_1" or "town_b" */
    ROLE_RELATIVE, /* as "friend" or "parent" is, to a node of its own type */
} name_role;

/* "fromUserId" has the stem "user" and ROLE_FROM. */
typedef struct parsed_name {
    char stem[48];
    name_role role;
} parsed_name;

parsed_name parse_name(const char *name);

/* As "from_user" and "to_user" are, or "town_a" and "town_b". */
bool names_are_a_pair(const char *one, const char *other);

typedef enum type_hint { TYPES_UNKNOWN, ONE_TYPE, TWO_TYPES } type_hint;

/* What the names of two columns of ids suggest. */
type_hint type_hint_of_names(const char *one, const char *other);

#endif
