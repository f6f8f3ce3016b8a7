#include "cli/output/page/page.h"

#include "base/file.h"
#include "base/output.h"
#include "cli/output/page/sections.h"

#define TITLE "<title>perch plan: "

extern const char page_style[]; /* style.css, which the build compiles in */

static void write_head(const view *page)
{
    emit(page->out,
         "<!DOCTYPE html>\n<html lang='en'>\n<head>\n<meta charset='utf-8'>\n"
         "<meta http-equiv='Content-Security-Policy' "
         "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
         "<meta name='viewport' content='width=device-width, initial-scale=1'>\n" TITLE
         "%s on %s</title>\n<style>\n",
         json_text_at(page->data, "path"), json_text_at(page->machine, "name"));
    fputs(page_style, page->out);
    emit(page->out, "</style>\n</head>\n");
}

static perch_status write_page(FILE *out, const void *report, perch_error *err)
{
    const view page = view_of(report, out);
    write_head(&page);
    emit(out, "<body>\n");
    write_summary(&page);
    TRY(write_machine(&page, err));
    write_hosts(&page);
    write_reasons(&page);
    write_memories(&page);
    write_rules(&page);
    write_links(&page);
    write_curves(&page);
    write_comparison(&page);
    write_assumptions(&page);
    emit(out, "</body>\n</html>\n");
    return PERCH_OK;
}

perch_status write_plan_page(const char *path, const json_t *report, perch_error *err)
{
    TRY(output_check_mark(path, "the page of a plan", TITLE, err));
    return file_replace(path, write_page, report, err);
}
