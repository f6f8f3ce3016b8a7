#ifndef PERCH_RUNTIME_API_GROUP_H
#define PERCH_RUNTIME_API_GROUP_H

#include <perch/group.h>

/* Checks a caller's table. NULL gives one of zeros. */
perch_status group_copy(perch_group *out, const perch_group *group, perch_error *err);

#endif
