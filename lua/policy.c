#include "lua/policy.h"

#include "base/file.h"
#include "base/names.h"

enum { LONGEST_POLICY = 1 << 20 };

perch_status policy_builtin(const char *name, policy_text *out, perch_error *err)
{
    name_hint hint = hint_for(name);
    for (const policy_text *builtin = builtin_policies; builtin->name; builtin++) {
        if (same_text(builtin->name, name)) {
            *out = *builtin;
            return PERCH_OK;
        }
        hint_offer(&hint, builtin->name);
    }
    return fail(err, PERCH_EINVAL, "unknown policy '%s' (a file's name must end in .lua); %s", name,
                hint_text(&hint));
}

perch_status policy_read(arena *pool, const char *path, policy_text *out, perch_error *err)
{
    char *code;
    TRY(file_read_text(pool, path, LONGEST_POLICY, &code, err));
    *out = (policy_text){path, path, code};
    return PERCH_OK;
}
