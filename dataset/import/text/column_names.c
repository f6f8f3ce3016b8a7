#include "dataset/import/text/column_names.h"

#include "base/checked.h"
#include "base/names.h"

#include <ctype.h>
#include <stdio.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct bare_name {
    char text[64];
} bare_name;

/* In lower case and without punctuation, or what Neo4j puts in brackets after it. */
static bare_name bare(const cell *name)
{
    bare_name out = {""};
    size_t length = 0;
    for (size_t i = 0; i < name->length && name->text[i] != '(' && length + 1 < sizeof out; i++)
        if (!strchr(" _-:.~", name->text[i]))
            out.text[length++] = (char)tolower((unsigned char)name->text[i]);
    return out;
}

static bare_name bare_text(const char *name)
{
    const cell whole = cell_of(name);
    return bare(&whole);
}

static bool is_among(const char *word, const char *const *words)
{
    const cell whole = cell_of(word);
    return cell_is_any(&whole, words);
}

bool names_an_end(const cell *name, int end)
{
    static const char *const stems[2][9] = {
        {"start", "source", "src", "from", "head", "subject"},
        {"end", "target", "destination", "dst", "dest", "to", "tail", "object"}};
    const char *const *endings = WORDS("id", "node", "nodeid", "nid", "idx", "index", "vertex");
    const bare_name letters = bare(name);
    if (memchr(name->text, ':', name->length) && ends_with(letters.text, end ? "endid" : "startid"))
        return true;
    for (size_t i = 0; stems[end][i]; i++) {
        if (!starts_with(letters.text, stems[end][i]))
            continue;
        const char *rest = letters.text + strlen(stems[end][i]);
        /* "start" and "end" alone are more likely times. */
        if (*rest ? is_among(rest, endings) : i > 0)
            return true;
    }
    return false;
}

bool names_no_end(const char *name)
{
    return is_among(bare_text(name).text, WORDS("relation", "relationid", "relationship", "rel",
                                                "predicate", "edgetype", "edge", "edgeid", "eid",
                                                "weight", "rating", "time", "timestamp", "date"));
}

bool names_type(const char *name, const char *type)
{
    const bare_name own = bare_text(name);
    const bare_name wanted = bare_text(type);
    return *wanted.text && starts_with(own.text, wanted.text) &&
           is_among(own.text + strlen(wanted.text), WORDS("", "id"));
}

static bool is_letter(char c)
{
    return isalpha((unsigned char)c) || (unsigned char)c >= 0x80;
}

/* The length of a run of digits, or of letters up to the capital that starts another word. */
static size_t word_length(const char *at)
{
    size_t length = strspn(at, "0123456789");
    if (length > 0)
        return length;
    const unsigned char *text = (const unsigned char *)at;
    for (; is_letter(at[length]); length++)
        if (length > 0 && isupper(text[length]) &&
            (islower(text[length - 1]) || islower(text[length + 1])))
            break;
    return length;
}

static name_role role_of(const cell *word)
{
    if (cell_is_any(word, WORDS("source", "src", "from", "head", "start", "origin", "sender")))
        return ROLE_FROM;
    if (cell_is_any(word, WORDS("target", "destination", "dst", "dest", "to", "tail", "end",
                                "receiver", "recipient")))
        return ROLE_TO;
    if (cell_is_any(word, WORDS("0", "1", "2", "a", "b", "u", "v", "left", "right", "one", "two",
                                "first", "second")))
        return ROLE_NUMBERED;
    return cell_is_any(word, WORDS("friend", "neighbor", "neighbour", "follower", "followee",
                                   "following", "followed", "follows", "parent", "child", "citing",
                                   "cited", "winner", "loser", "other", "ego", "alter"))
               ? ROLE_RELATIVE
               : ROLE_NONE;
}

parsed_name parse_name(const char *name)
{
    const char *const *fillers = WORDS("id", "ids", "idx", "index", "node", "nodeid", "nid", "n",
                                       "vertex", "key", "name", "no", "number", "code");
    parsed_name parsed = {""};
    for (size_t length; *name; name += MAX(length, 1)) {
        length = word_length(name);
        const cell word = {name, (uint32_t)length};
        const size_t used = strlen(parsed.stem);
        if (role_of(&word) != ROLE_NONE)
            parsed.role = parsed.role ? parsed.role : role_of(&word);
        else if (!cell_is_any(&word, fillers) && is_letter(*name))
            snprintf(parsed.stem + used, sizeof parsed.stem - used, "%s", bare(&word).text);
    }
    if (strlen(parsed.stem) > strlen("grid") && ends_with(parsed.stem, "id"))
        parsed.stem[strlen(parsed.stem) - 2] = '\0';
    return parsed;
}

/* Leaves "trust" of both "truster" and "trustee". Returns false for a word with no such ending. */
static bool cut_ending(char *stem)
{
    for (const char *const *ending = WORDS("er", "or", "ee", "ing", "ed"); *ending; ending++)
        if (strlen(stem) > strlen(*ending) + 2 && ends_with(stem, *ending)) {
            stem[strlen(stem) - strlen(*ending)] = '\0';
            return true;
        }
    return false;
}

/* Whether the stems are the same but for one word, at the start or at the end. */
static bool differ_by(const char *one, const char *word, const char *other, const char *opposite)
{
    if (starts_with(one, word) && starts_with(other, opposite))
        return same_text(one + strlen(word), other + strlen(opposite));
    const size_t rest = strlen(one) - strlen(word);
    return ends_with(one, word) && ends_with(other, opposite) &&
           rest + strlen(opposite) == strlen(other) && strncmp(one, other, rest) == 0;
}

/* These words tell two nodes of one type apart only beside each other: "post" is a type of its own
 * beside "user". */
static bool are_counterparts(const char *one, const char *other)
{
    static const char *const pairs[][2] = {{"subject", "object"},
                                           {"src", "dst"},
                                           {"from", "to"},
                                           {"saddr", "daddr"},
                                           {"x", "y"},
                                           {"in", "out"},
                                           {"pre", "post"},
                                           {"prev", "next"},
                                           {"prev", "curr"},
                                           {"up", "down"},
                                           {"predecessor", "successor"},
                                           {"departure", "arrival"},
                                           {"pickup", "dropoff"},
                                           {"pu", "do"},
                                           {"home", "away"},
                                           {"white", "black"},
                                           {"export", "import"},
                                           {"predator", "prey"},
                                           {"bait", "prey"},
                                           {"employee", "manager"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        for (int k = 0; k < 2; k++)
            if (differ_by(one, pairs[i][k], other, pairs[i][!k]))
                return true;
    return false;
}

/* As "mentioned_user" or "coauthor" is. */
static bool is_kind_of(const char *stem, const char *general)
{
    return strlen(general) > strlen("id") && ends_with(stem, general);
}

bool names_are_a_pair(const char *one, const char *other)
{
    parsed_name first = parse_name(one);
    parsed_name second = parse_name(other);
    if (!same_text(first.stem, second.stem))
        return cut_ending(first.stem) && cut_ending(second.stem) &&
               same_text(first.stem, second.stem);
    const bool are_opposite =
        first.role + second.role == ROLE_FROM + ROLE_TO && first.role && second.role;
    return are_opposite || (first.role == second.role && first.role >= ROLE_NUMBERED);
}

type_hint type_hint_of_names(const char *one, const char *other)
{
    const parsed_name parsed[2] = {parse_name(one), parse_name(other)};
    const cell names[2] = {cell_of(one), cell_of(other)};
    if (names[0].is_plain || names[1].is_plain)
        return TYPES_UNKNOWN;
    for (int i = 0; i < 2; i++)
        if (parsed[i].role == ROLE_RELATIVE && !*parsed[i].stem)
            return ONE_TYPE;
    if (names_are_a_pair(one, other) ||
        (*parsed[0].stem && same_text(parsed[0].stem, parsed[1].stem)))
        return ONE_TYPE;
    if (strlen(parsed[0].stem) < 2 || strlen(parsed[1].stem) < 2)
        return TYPES_UNKNOWN;
    const char *const stems[2] = {parsed[0].stem, parsed[1].stem};
    return are_counterparts(stems[0], stems[1]) || is_kind_of(stems[0], stems[1]) ||
                   is_kind_of(stems[1], stems[0])
               ? ONE_TYPE
               : TWO_TYPES;
}
