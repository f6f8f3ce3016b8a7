/* The sections that list things: reasons, memories, rules, links and assumptions. */
#include "cli/output/page/sections.h"

enum { LINK_GROUPS_SHOWN = 8 };

static void write_sentences(const view *page, const json_t *parent, const char *key)
{
    const json_t *sentence;
    for (int i = 0; (sentence = item_of(parent, key, i)); i++)
        emit(page->out, "<li>%s</li>\n", json_string_value(sentence));
}

void write_reasons(const view *page)
{
    if (!length_of(page->report, "reasons"))
        return;
    emit(page->out, "<section><h2>Why this plan</h2><ul>\n");
    write_sentences(page, page->report, "reasons");
    emit(page->out, "</ul></section>\n");
}

void write_assumptions(const view *page)
{
    const json_t *budget = json_object_get(page->report, "budget");
    emit(page->out,
         "<section><h2>What is assumed</h2><ul>\n<li>Times come from the cost model, applied to "
         "%s reads; none was measured.</li>\n",
         page->basis);
    if (is_true_at(page->data, "is_profile"))
        emit(page->out, "<li>The data is a profile, whose skew is %s.</li>\n",
             json_text_at(page->data, "skew"));
    if (is_true_at(budget, "is_default"))
        emit(page->out,
             "<li>The budget of host memory is %s: what is free, less room for the model.</li>\n",
             bytes_at(budget, "host").text);
    write_sentences(page, page->machine, "notes");
    emit(page->out, "</ul></section>\n");
}

static void write_contents(const view *page, const json_t *parent)
{
    const json_t *content;
    for (int i = 0; (content = item_of(parent, "contents", i)); i++) {
        const json_t *source = item_of(page->data, "sources", source_index(page, content));
        const double share =
            share_of(json_number_at(content, "rows"), json_number_at(source, "rows"));
        const char *access = json_text_at(content, "access");
        emit(page->out, "<span><i class='source-%d'></i>%s%s%s %s <small>%s%s%s</small></span>",
             source_colour(page, content), is_true_at(content, "remote") ? "remote " : "",
             json_text_at(content, "source"), is_true_at(content, "lists") ? " lists" : "",
             percent_text(share).text, bytes_at(content, "bytes").text, *access ? ", " : "",
             access);
    }
}

static bool same_bytes(const json_t *a, const json_t *b, const char *key)
{
    return same_text(bytes_at(a, key).text, bytes_at(b, key).text);
}

static bool memories_look_alike(const json_t *a, const json_t *b)
{
    bool alike = text_is(b, "kind", json_text_at(a, "kind")) && same_bytes(a, b, "used") &&
                 same_bytes(a, b, "capacity") &&
                 length_of(a, "contents") == length_of(b, "contents");
    for (int i = 0; alike && i < length_of(a, "contents"); i++) {
        const json_t *ours = item_of(a, "contents", i);
        const json_t *theirs = item_of(b, "contents", i);
        alike = text_is(theirs, "source", json_text_at(ours, "source")) &&
                same_bytes(ours, theirs, "bytes");
    }
    return alike;
}

static void write_memory_row(const view *page, const json_t *first, const json_t *last)
{
    static const char *const overheads[] = {"index", "buffers"};
    emit(page->out, "<tr><td class='name'>%s", json_text_at(first, "name"));
    if (last != first)
        emit(page->out, " &ndash; %s <small>each</small>", json_text_at(last, "name"));
    emit(page->out, "</td><td class='number'>%s</td><td class='number'>%s</td>",
         bytes_at(first, "used").text, bytes_at(first, "capacity").text);
    emit(page->out, "<td><div class='keys'>");
    write_contents(page, first);
    for (size_t i = 0; i < COUNT_OF(overheads); i++)
        if (json_number_at(first, overheads[i]) > 0)
            emit(page->out, "<span><i class='overhead'></i>%s <small>%s</small></span>",
                 overheads[i], bytes_at(first, overheads[i]).text);
    emit(page->out, "</div></td></tr>\n");
}

void write_memories(const view *page)
{
    emit(page->out, "<section><h2>Memories</h2><p>Percentages are of a table's rows, or of the "
                    "neighbour lists. A node's host and pinned memories share one capacity. The "
                    "files and other hosts count only what no rule placed.</p><table>\n"
                    "<tr><th>Memory</th><th class='number'>Used</th>"
                    "<th class='number'>Capacity</th><th>Holds</th></tr>\n");
    const json_t *first;
    for (int i = 0; (first = item_of(page->report, "memories", i)); i++) {
        while (memories_look_alike(first, item_of(page->report, "memories", i + 1)))
            i++;
        write_memory_row(page, first, item_of(page->report, "memories", i));
    }
    emit(page->out, "</table></section>\n");
}

static void write_gauge(FILE *out, double share, const char *style)
{
    if (share > 0)
        emit(out,
             "<td class='gauge'><div><div class='bar'><i class='%s' style='width:%f%%'></i></div>"
             "<span>%s</span></div></td>",
             style, 100 * share, percent_text(share).text);
    else
        emit(out, "<td class='gauge'></td>");
}

static void write_rule_row(const view *page, const json_t *rule, const json_t *hits)
{
    emit(page->out, "<tr><td><code>%s</code></td><td>%s</td><td><div class='keys'>",
         json_text_at(rule, "place"), json_text_at(rule, "verb"));
    write_contents(page, rule);
    emit(page->out, "</div></td><td class='targets'>");
    const json_t *memory;
    for (int i = 0; (memory = item_of(rule, "memories", i)); i++)
        emit(page->out, "%s ", json_string_value(memory));
    emit(page->out, "</td>");
    write_gauge(page->out, json_number_at(hits, "share"), "busy");
    write_gauge(page->out, json_number_at(hits, "list_share"), "busy");
    emit(page->out, "</tr>\n");
}

void write_rules(const view *page)
{
    if (!length_of(page->report, "rules"))
        return;
    emit(page->out, "<section><h2>Rules</h2><table>\n<tr><th>Line</th><th>Verb</th><th>Rows</th>"
                    "<th>On</th><th>Table hits</th><th>List hits</th></tr>\n");
    const json_t *rule;
    for (int i = 0; (rule = item_of(page->report, "rules", i)); i++)
        write_rule_row(page, rule, item_of(page->cost, "rules", i));
    emit(page->out, "</table></section>\n");
}

static bool links_look_alike(const json_t *a, const json_t *b)
{
    return text_is(b, "kind", json_text_at(a, "kind")) && same_bytes(a, b, "bytes") &&
           same_bytes(a, b, "bandwidth") && text_is(b, "origin", json_text_at(a, "origin"));
}

/* The busiest link that looks like none of those already shown; NULL if none is left. */
static const json_t *next_busiest(const view *page, const json_t *const *shown, int shown_count)
{
    const json_t *busiest = NULL;
    const json_t *link;
    for (int i = 0; (link = item_of(page->cost, "links", i)); i++) {
        bool is_new = true;
        for (int k = 0; k < shown_count; k++)
            is_new &= !links_look_alike(shown[k], link);
        if (is_new && json_number_at(link, "seconds") > json_number_at(busiest, "seconds"))
            busiest = link;
    }
    return busiest;
}

static void write_link_row(const view *page, const json_t *link)
{
    int alike = 0;
    for (int i = 0; i < length_of(page->cost, "links"); i++)
        alike += links_look_alike(link, item_of(page->cost, "links", i));
    emit(page->out, "<tr><td class='name'>%s &rarr; %s", json_text_at(link, "from"),
         json_text_at(link, "to"));
    if (alike > 1)
        emit(page->out, " <small>and %d alike</small>", alike - 1);
    emit(page->out,
         "</td><td>%s</td><td>%sB/s <small>%s</small></td><td class='number'>%s</td>"
         "<td class='number'>%s</td>",
         json_text_at(link, "kind"), rate_text(json_number_at(link, "bandwidth")).text,
         json_text_at(link, "origin"), bytes_at(link, "bytes").text,
         seconds_text(json_number_at(link, "seconds")).text);
    write_gauge(page->out, traffic_load(page, link),
                traffic_is_bottleneck(page, link) ? "limit" : "busy");
    emit(page->out, "</tr>\n");
}

void write_links(const view *page)
{
    if (!length_of(page->cost, "links"))
        return;
    emit(page->out, "<section><h2>Busiest links</h2><table>\n<tr><th>Link</th><th>Kind</th>"
                    "<th>Bandwidth</th><th class='number'>Per batch</th>"
                    "<th class='number'>Busy for</th><th>Of the batch's time</th></tr>\n");
    const json_t *shown[LINK_GROUPS_SHOWN] = {0};
    for (int i = 0; i < LINK_GROUPS_SHOWN && (shown[i] = next_busiest(page, shown, i)); i++)
        write_link_row(page, shown[i]);
    emit(page->out, "</table></section>\n");
}
