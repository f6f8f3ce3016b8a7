#include "dataset/import/text/cells.h"

#include "base/checked.h"
#include "base/names.h"

enum { MOST_PLAIN_DIGITS = 18 };

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

/* Reads the digits among the next eight bytes at once. A loop over them would mispredict its end
 * at nearly every id, and that would be most of the cost of reading an edge list. */
static inline unsigned scan_word(const char *at, uint64_t *value)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word ^= EACH_BYTE('0');
    const uint64_t others = ((word + EACH_BYTE(0x76)) | word) & EACH_BYTE(0x80);
    const unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    word = count ? word << (64 - 8 * count) : 0;
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    *value = (word * 10000 + (word >> 32)) & UINT32_MAX;
    return count;
}

/* Makes a cell of the digits at `at`, or of the first 24 of them. */
static inline const char *cut_digits(const char *at, cell *out)
{
    static const uint64_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    uint64_t value;
    unsigned count = scan_word(at, &value);
    for (unsigned scanned = 8; count == scanned && scanned < 24; scanned += 8) {
        uint64_t more;
        const unsigned added = scan_word(at + count, &more);
        value = value * scales[added] + more;
        count += added;
    }
    const bool is_plain = (count - 1 < MOST_PLAIN_DIGITS) & ((*at != '0') | (count == 1));
    *out = (cell){at, count, false, is_plain, (int64_t)value};
    return at + count;
}

static cell make_cell(const char *text, size_t length, bool quoted)
{
    cell made = {text, (uint32_t)length, quoted};
    made.is_plain = length - 1 < MOST_PLAIN_DIGITS && (*text != '0' || length == 1);
    for (size_t i = 0; made.is_plain && i < length; i++) {
        made.is_plain = is_digit(text[i]);
        made.plain = made.plain * 10 + (text[i] - '0');
    }
    return made;
}

cell cell_of(const char *text)
{
    return make_cell(text, strlen(text), false);
}

static bool is_padding(char c, char separator)
{
    return c == ' ' || (c == '\t' && separator != '\t');
}

static bool ends_cell(char c, char separator)
{
    return c == separator || is_line_end(c) || (c == '\t' && separator == ' ');
}

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf" /* which files that were joined have in the middle */

/* The length of the character at `at`, if it is one of those two. */
static size_t unseen_length(const char *at)
{
    return memcmp(at, NO_BREAK_SPACE, 2) == 0 ? 2 : memcmp(at, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
}

static const char *past_padding(const char *at, char separator)
{
    for (size_t step; (step = is_padding(*at, separator) ? 1 : unseen_length(at));)
        at += step;
    return at;
}

static cell trimmed(const char *start, const char *end, bool quoted)
{
    const char *first = past_padding(start, ' ');
    start = first < end ? first : end;
    while (end > start)
        if (is_padding(end[-1], ' '))
            end--;
        else if (end - start >= 2 && unseen_length(end - 2) == 2)
            end -= 2;
        else
            break;
    return make_cell(start, (size_t)(end - start), quoted);
}

/* Returns NULL if the cell only starts with a quote, as in: "Big" Ben. */
static const char *cut_quoted(row_cutter *cutter, const char *opening, cell *out)
{
    const char separator = cutter->form.separator;
    const char *closing = opening - 1;
    do {
        closing += 2;
        closing = memchr(closing, '"', (size_t)(cutter->end - closing));
    } while (closing && closing[1] == '"');
    if (!closing) {
        cutter->open_quote = true;
        return NULL;
    }
    const char *after = closing + 1;
    while (separator != ' ' && is_padding(*after, separator))
        after++;
    if (!ends_cell(*after, separator))
        return NULL;
    cutter->next_line += count_lines(opening, (size_t)(closing - opening));
    *out = trimmed(opening + 1, closing, true);
    return after;
}

/* Returns the separator or line end after the cell. */
static const char *cut_any(row_cutter *cutter, const char *at, cell *out)
{
    const char separator = cutter->form.separator;
    at = past_padding(at, separator);
    const char *after = *at == '"' ? cut_quoted(cutter, at, out) : NULL;
    if (after)
        return after;
    for (after = at; !ends_cell(*after, separator);)
        after++;
    *out = trimmed(at, after, false);
    return after;
}

static void end_line(row_cutter *cutter, const char *line_end)
{
    cutter->at = line_end + 1 + (line_end[0] == '\r' && line_end[1] == '\n');
    cutter->next_line++;
}

static perch_status cut_row(row_cutter *cutter, perch_error *err)
{
    const char separator = cutter->form.separator;
    size_t count = 0;
    for (const char *at = cutter->at;; at++) {
        if ((count + 1) * sizeof(cell) > cutter->room.capacity) {
            TRY(buffer_reserve(&cutter->room, 2 * (count + 64) * sizeof(cell), "a row", err));
            TRY(buffer_reserve(&cutter->room, cutter->room.capacity, "a row", err));
            cutter->cells = cutter->room.data;
        }
        cell *next = &cutter->cells[count++];
        const char *after = cut_digits(at, next);
        if (after == at || (*after != separator && !is_line_end(*after)))
            after = cut_any(cutter, at, next);
        at = after;
        if (is_line_end(*at)) {
            const bool only_blanks = separator == ' ' && next->length == 0 && !next->quoted;
            cutter->count = count - only_blanks;
            end_line(cutter, at);
            return PERCH_OK;
        }
    }
}

/* A spreadsheet's "#N/A" or "#REF!" is a damaged cell, which must not take its row away unseen. */
static bool starts_comment(const char *at, dialect form)
{
    if (*at != '#' && *at != '%')
        return false;
    if (strchr(" \t\r\n#%", at[1]))
        return true;
    const size_t word = strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return form.tight_comments && !starts_with(at, "#N/A") &&
           !(word > 0 && (at[word + 1] == '!' || at[word + 1] == '?'));
}

/* A lone "" is how pandas writes a missing value in a table of one column. */
static bool is_empty_row(const row_cutter *cutter)
{
    for (size_t i = 0; i < cutter->count; i++)
        if (cutter->cells[i].length > 0)
            return false;
    return cutter->count != 1 || !cutter->cells[0].quoted;
}

/* The line that Markdown and psql draw under a header. */
static bool is_rule(const char *row)
{
    const size_t length = *row == '|' || *row == '-' ? strspn(row, "-+:| ") : 0;
    return is_line_end(row[length]) && memmem(row, length, "---", 3);
}

perch_status cutter_next(row_cutter *cutter, perch_error *err)
{
    while (cutter->at < cutter->end && !cutter->open_quote) {
        cutter->row_start = cutter->at;
        cutter->line = cutter->next_line;
        if (!is_digit(*cutter->at) &&
            (starts_comment(cutter->at + strspn(cutter->at, " "), cutter->form) ||
             is_rule(cutter->at))) {
            end_line(cutter, cutter->at + strcspn(cutter->at, "\r\n"));
            continue;
        }
        TRY(cut_row(cutter, err));
        if (cutter->open_quote)
            break;
        if (!is_empty_row(cutter))
            return PERCH_OK;
        if (!cutter->first_empty_line)
            cutter->first_empty_line = cutter->line;
    }
    cutter->count = 0;
    return PERCH_OK;
}

size_t whole_lines(const char *text, size_t length)
{
    length -= length > 0 && text[length - 1] == '\r';
    while (length > 0 && !is_line_end(text[length - 1]))
        length--;
    return length;
}

int64_t count_lines(const char *text, size_t length)
{
    enum { RUN = 240 }; /* a count that fits a byte lets the loop be vectorised */
    int64_t lines = 0;
    for (size_t start = 0; start < length; start += RUN) {
        const size_t end = MIN(start + RUN, length);
        uint8_t found = 0;
        for (size_t i = start; i < end; i++)
            found += (uint8_t)((text[i] == '\n') | ((text[i] == '\r') & (text[i + 1] != '\n')));
        lines += found;
    }
    return lines;
}

size_t cell_copy(const cell *from, char *out, size_t room)
{
    size_t length = 0;
    for (size_t i = 0; i < from->length && length + 1 < room; i++) {
        out[length++] = from->text[i];
        i += from->quoted && from->text[i] == '"';
    }
    out[length] = '\0';
    return length;
}

bool cell_is(const cell *one, const char *word)
{
    return strncasecmp(one->text, word, one->length) == 0 && !word[one->length];
}

bool cell_is_any(const cell *one, const char *const *words)
{
    while (*words && !cell_is(one, *words))
        words++;
    return *words;
}

bool same_cell(const cell *one, const cell *other)
{
    return one->length == other->length && memcmp(one->text, other->text, one->length) == 0;
}

cell_excerpt excerpt_of(const cell *one)
{
    cell_excerpt excerpt;
    cell_copy(one, excerpt.text, sizeof excerpt.text);
    excerpt.text[strcspn(excerpt.text, "\r\n")] = '\0';
    return excerpt;
}
