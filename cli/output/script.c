#include "cli/output/script.h"

#include <stdlib.h>

perch_status report_script(script_writer write, json_t **report, perch_error *err)
{
    char *text = NULL;
    size_t length;
    FILE *script = open_memstream(&text, &length);
    if (!script)
        return fail_memory(err, "a script");
    perch_status status = write(script, err);
    const bool is_short = ferror(script);
    if ((fclose(script) != 0 || is_short) && status == PERCH_OK)
        status = fail_memory(err, "a script");
    if (status == PERCH_OK)
        *report = json_pack("{ss}", "text", text);
    free(text);
    return status;
}

void print_script(const json_t *report)
{
    fputs(json_text_at(report, "text"), stdout);
}
