#include "cli/output/script.h"

perch_status report_script(file_writer write, json_t **report, perch_error *err)
{
    arena pool CLEANUP(arena_free) = {0};
    const char *text;
    TRY(text_write(&pool, write, NULL, "a script", &text, err));
    *report = json_pack("{ss}", "text", text);
    return PERCH_OK;
}

void print_script(const json_t *report)
{
    fputs(json_text_at(report, "text"), stdout);
}
