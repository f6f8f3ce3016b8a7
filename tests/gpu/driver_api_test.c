/* perch's own declarations of the driver, against the toolkit's. */
#include "device/driver_api.h"
#include "tests/support/check.h"

#include <cuda.h>
#include <dlfcn.h>

#define TEXT_OF(name) #name

TEST(an_ipc_handle_is_laid_out_as_the_toolkit_s)
{
    assert_int_equal(sizeof(cu_ipc_handle), sizeof(CUipcMemHandle));
    assert_int_equal(_Alignof(cu_ipc_handle), _Alignof(CUipcMemHandle));
}

/* Given that, one may stand for the other in the functions' types. */
#define cu_ipc_handle CUipcMemHandle

TEST(constants_types_and_symbols_are_the_toolkit_s)
{
#define SAME_VALUE(name, theirs, value) assert_int_equal(name, theirs);
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declarator */
#define SAME_TYPE(name, suffix, parameters)                                                        \
    assert_true(__builtin_types_compatible_p(__typeof__(&name), unsigned(*) parameters));
/* NOLINTEND(bugprone-macro-parentheses) */
#define SAME_SYMBOL(name, suffix, parameters) assert_string_equal(#name suffix, TEXT_OF(name));
    CUDA_CONSTANTS(SAME_VALUE)
    CUDA_FUNCTIONS(SAME_TYPE)
    CUDA_OLDER_FUNCTIONS(SAME_TYPE)
    CUDA_FUNCTIONS(SAME_SYMBOL)
}

TEST(the_toolkit_s_stub_library_has_every_symbol)
{
    if (!*CUDA_STUB)
        skip_without("the CUDA toolkit's stub of the driver");
    void *stub = dlopen(CUDA_STUB, RTLD_NOW | RTLD_LOCAL);
    assert_non_null(stub);
#define EXISTS(name, suffix, parameters) assert_non_null(dlsym(stub, #name suffix));
    CUDA_FUNCTIONS(EXISTS)
    CUDA_OLDER_FUNCTIONS(EXISTS)
    dlclose(stub);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ipc_handle_is_laid_out_as_the_toolkit_s),
        cmocka_unit_test(constants_types_and_symbols_are_the_toolkit_s),
        cmocka_unit_test(the_toolkit_s_stub_library_has_every_symbol),
    };
    return run_tests_in_scratch(tests);
}
