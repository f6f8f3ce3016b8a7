/* What the plan costs: the headline figures, and the same for the other hosts and policies. */
#include "cli/output/page/sections.h"

static void write_share_bar(FILE *out, const json_t *shares)
{
    emit(out, "<div class='bar'>");
    for (const origin *from = origins; from->key; from++) {
        const double share = json_number_at(shares, from->key);
        if (share > 0)
            emit(out, "<i class='from-%s' style='width:%f%%'></i>", from->key, 100 * share);
    }
    emit(out, "</div>");
}

static void write_share_keys(FILE *out, const json_t *shares)
{
    emit(out, "<div class='keys'>");
    for (const origin *from = origins; from->key; from++) {
        const double share = json_number_at(shares, from->key);
        if (share > 0)
            emit(out, "<span><i class='from-%s'></i>%s %s</span>", from->key, from->label,
                 percent_text(share).text);
    }
    emit(out, "</div>");
}

static void write_share_tile(const view *page, const char *title, const char *key)
{
    emit(page->out, "<div class='tile wide'><h3>%s</h3>", title);
    write_share_bar(page->out, json_object_get(page->cost, key));
    write_share_keys(page->out, json_object_get(page->cost, key));
    emit(page->out, "</div>\n");
}

static short_text batch_time(const json_t *cost)
{
    return seconds_text(json_number_at(cost, "seconds_per_batch"));
}

static void write_time_tile(const view *page)
{
    const json_t *predicted = json_object_get(page->report, "predicted");
    emit(page->out, "<div class='tile'><h3>Time per batch</h3><b>%s</b><p>%s",
         batch_time(page->cost).text, page->basis);
    if (page->cost != predicted)
        emit(page->out, "; predicted %s", batch_time(predicted).text);
    const int loaders = (int)json_integer_at(json_object_get(page->report, "pipeline"), "loaders");
    if (loaders > 1)
        emit(page->out, ", %d loaders together", loaders);
    emit(page->out, "</p></div>\n");
}

static void write_bottleneck_tile(const view *page)
{
    const char *bottleneck = json_text_at(page->cost, "bottleneck");
    const bool is_phrase = strchr(bottleneck, ' ');
    emit(page->out, "<div class='tile'><h3>Bottleneck</h3><b class='limit%s'>%s</b></div>\n",
         is_phrase ? " phrase" : "", bottleneck);
}

static void write_heading(const view *page)
{
    const json_t *stages = json_object_get(page->report, "pipeline");
    const char *path = json_text_at(page->data, "path");
    const char *slash = strrchr(path, '/');
    emit(page->out, "<header><h3>perch plan</h3><h1 title='%s'>%s <span>on</span> %s</h1>\n", path,
         slash && slash[1] ? slash + 1 : path, json_text_at(page->machine, "name"));
    emit(page->out, "<p>Placed by <code>%s</code>. Sampling on %s, batches to %s; ",
         json_text_at(page->report, "policy"), json_text_at(stages, "sample_on"),
         json_text_at(stages, "device"));
    emit_count(page->out, (int)json_integer_at(stages, "loaders"), "loader");
    emit(page->out, ", prefetch %s, ", count_at(stages, "prefetch").text);
    emit_count(page->out, (int)json_integer_at(stages, "workers"), "CPU worker");
    emit(page->out, ".%s</p></header>\n",
         text_is(page->data, "skew", "assumed") ? " The data's skew is assumed." : "");
}

void write_summary(const view *page)
{
    write_heading(page);
    emit(page->out, "<div class='tiles'>\n");
    write_time_tile(page);
    write_bottleneck_tile(page);
    write_share_tile(page, "Table bytes come from", "share");
    if (json_number_at(page->cost, "edges_per_batch") > 0)
        write_share_tile(page, "Neighbour lists come from", "list_share");
    emit(page->out, "</div>\n");
}

static void write_host(const view *page, const json_t *host)
{
    const bool is_shown = json_integer_at(host, "host") == json_integer_at(page->report, "host");
    emit(page->out,
         "<tr class='%s'><td>%s</td><td class='number'>%s</td><td class='number'>%s</td>"
         "<td class='number'>%s</td><td>",
         is_shown ? "own" : "rival", count_at(host, "host").text, batch_time(host).text,
         bytes_at(host, "network_bytes_per_batch").text,
         bytes_at(host, "one_sided_bytes_per_batch").text);
    write_share_keys(page->out, json_object_get(host, "share"));
    emit(page->out, "</td></tr>\n");
}

void write_hosts(const view *page)
{
    if (!length_of(page->report, "hosts"))
        return;
    emit(page->out,
         "<section><h2>Hosts</h2><p>The rest of this page is about the slowest, host %s.</p>"
         "<table>\n<tr><th>Host</th><th class='number'>Time per batch</th>"
         "<th class='number'>Network per batch</th><th class='number'>By RDMA</th>"
         "<th>Table bytes come from</th></tr>\n",
         count_at(page->report, "host").text);
    const json_t *host;
    for (int i = 0; (host = item_of(page->report, "hosts", i)); i++)
        write_host(page, host);
    emit(page->out, "</table></section>\n");
}

static double seconds_of_entry(const view *page, const json_t *entry)
{
    return json_number_at(json_object_get(entry, page->basis), "seconds_per_batch");
}

static void write_compared_policy(const view *page, const json_t *entry, double best, double worst)
{
    const json_t *cost = json_object_get(entry, page->basis);
    const double seconds = seconds_of_entry(page, entry);
    const bool is_own = text_is(entry, "policy", json_text_at(page->report, "policy"));
    emit(page->out, "<tr class='%s'><td><code>%s</code></td>", is_own ? "own" : "rival",
         json_text_at(entry, "policy"));
    if (!cost) {
        emit(page->out, "<td colspan='5' class='quiet'>Refused: %s</td></tr>\n",
             json_text_at(entry, "refused"));
        return;
    }
    emit(page->out,
         "<td class='gauge'><div class='bar'><i style='width:%f%%'></i></div></td>"
         "<td class='number'>%s</td><td class='number'>%f&times;</td><td>%s</td><td>",
         100 * share_of(seconds, worst), batch_time(cost).text, best > 0 ? seconds / best : 1,
         json_text_at(cost, "bottleneck"));
    write_share_keys(page->out, json_object_get(cost, "share"));
    emit(page->out, "</td></tr>\n");
}

void write_comparison(const view *page)
{
    const json_t *entry = item_of(page->report, "compare", 0);
    if (!entry)
        return;
    const double best = seconds_of_entry(page, entry);
    double worst = 0;
    for (int i = 0; (entry = item_of(page->report, "compare", i)); i++)
        worst = MAX(worst, seconds_of_entry(page, entry));
    emit(page->out,
         "<section><h2>Policies compared</h2><table>\n<tr><th>Policy</th>"
         "<th colspan='2'>Time per batch, %s</th><th class='number'>Of best</th>"
         "<th>Bottleneck</th><th>Table bytes come from</th></tr>\n",
         page->basis);
    for (int i = 0; (entry = item_of(page->report, "compare", i)); i++)
        write_compared_policy(page, entry, best, worst);
    emit(page->out, "</table></section>\n");
}
