/* The API's functions that belong to no handle. */
#include "base/dtype.h"
#include "kernels/draw.h"

#include <stdlib.h>

const char *perch_version(void)
{
    return PERCH_VERSION;
}

int perch_draws_version(void)
{
    return DRAWS_VERSION;
}

void perch_free(char *text)
{
    free(text);
}

size_t perch_dtype_size(perch_dtype dtype)
{
    return dtype_size(dtype);
}

const char *perch_dtype_name(perch_dtype dtype)
{
    return dtype_size(dtype) ? dtype_names[dtype] : NULL;
}
