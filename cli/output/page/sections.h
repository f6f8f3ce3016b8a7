/* The page's sections, in order. One that has nothing to show writes nothing. */
#ifndef PERCH_CLI_OUTPUT_PAGE_SECTIONS_H
#define PERCH_CLI_OUTPUT_PAGE_SECTIONS_H

#include "cli/output/page/view.h"

void write_summary(const view *page);
perch_status write_machine(const view *page, perch_error *err);
void write_hosts(const view *page);
void write_reasons(const view *page);
void write_memories(const view *page);
void write_rules(const view *page);
void write_links(const view *page);
void write_curves(const view *page);
void write_comparison(const view *page);
void write_assumptions(const view *page);

#endif
