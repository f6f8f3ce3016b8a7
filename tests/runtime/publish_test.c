/* Putting a dataset or a file in place: beside another writer, whatever locks do, and on a mount
 * point. */
#include "tests/support/graph.h"

#include "base/file.h"

#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A network's file system may have no locks, or grant each host its own. */
static enum { LOCKS_WORK, LOCKS_FAIL, LOCKS_ARE_LOCAL, LOCK_KINDS } locks;

int real_flock(int fd, int operation) __asm__("__real_flock");
int mock_flock(int fd, int operation) __asm__("__wrap_flock");

int mock_flock(int fd, int operation)
{
    if (locks == LOCKS_WORK)
        return real_flock(fd, operation);
    errno = ENOLCK;
    return locks == LOCKS_FAIL ? -1 : 0;
}

static perch_status import_to(const char *source, const char *output, bool (*cancelled)(void *),
                              void *context, perch_error *err)
{
    char *text = NULL;
    const perch_observer observer = {sizeof observer, .context = context, .cancelled = cancelled};
    const perch_status status =
        perch_import(&(perch_import_options){sizeof(perch_import_options), source, output},
                     &observer, &text, err);
    perch_free(text);
    return status;
}

static int nodes_in(const char *dataset)
{
    char *text;
    assert_ok(perch_verify(dataset, NULL, &text, ERR));
    return (int)number_in(parsed(text), "nodes");
}

static void write_sources(void)
{
    const test_graph graphs[] = {graph_of(3, "0>1 1>2 2>0"), graph_of(4, "3>0")};
    write_graph(&graphs[0], "three");
    write_graph(&graphs[1], "four");
}

typedef struct rival {
    const char *output;
    int turn; /* it runs when the first writer has asked so often whether to stop */
    bool gives_up;
    int patience;
    bool has_published;
} rival;

static bool lose_patience(void *context)
{
    rival *other = context;
    return other->gives_up && other->patience-- <= 0;
}

static bool run_rival(void *context)
{
    rival *other = context;
    if (other->turn-- == 0)
        other->has_published =
            import_to("four", other->output, lose_patience, other, NULL) == PERCH_OK;
    return false;
}

/* Returns whether the first writer came as far as that turn. */
static bool race(int turn, bool exists, bool gives_up)
{
    static int races;
    char output[32];
    snprintf(output, sizeof output, "race%d", races++);
    if (exists)
        assert_ok(folder_make(output, ERR));
    rival other = {output, turn, gives_up, 3};
    const bool has_published = import_to("three", output, run_rival, &other, NULL) == PERCH_OK;
    assert_false(has_published && other.has_published);
    if (has_published || other.has_published)
        assert_int_equal(nodes_in(output), has_published ? 3 : 4);
    else /* the rival took the first for killed, and then gave up itself */
        assert_true(locks == LOCKS_ARE_LOCAL && gives_up &&
                    !path_exists(text_of("%s/perch.yaml", output)));
    assert_true(has_published || locks != LOCKS_WORK);
    assert_false(path_exists(text_of(exists ? "%s/.partial" : ".%s.partial", output)));
    return other.turn < 0;
}

TEST(of_two_imports_to_one_place_at_most_one_is_published_and_whole)
{
    write_sources();
    for (locks = LOCKS_WORK; locks < LOCK_KINDS; locks++)
        for (int kind = 0; kind < 4; kind++)
            for (int turn = 0; race(turn, kind & 1, kind & 2);)
                turn += 3;
    locks = LOCKS_WORK;
}

static bool die(void *context)
{
    (void)context;
    return raise(SIGKILL) != 0;
}

TEST(an_empty_folder_stays_itself_and_a_killed_import_leaves_it_usable)
{
    write_sources();
    for (locks = LOCKS_WORK; locks < LOCK_KINDS; locks++) {
        const char *output = text_of("kept%d", locks);
        struct stat before;
        struct stat after;
        assert_ok(folder_make(text_of("%s/lost+found", output), ERR));
        assert_int_equal(stat(output, &before), 0);
        const pid_t child = fork();
        if (child == 0)
            _exit((int)import_to("four", output, die, NULL, NULL));
        assert_int_equal(waitpid(child, NULL, 0), child);
        assert_true(path_exists(text_of("%s/.partial", output)));

        assert_ok(import_to("three", output, NULL, NULL, ERR));
        assert_int_equal(nodes_in(output), 3);
        assert_true(stat(output, &after) == 0 && after.st_ino == before.st_ino);
        assert_false(path_exists(text_of("%s/.partial", output)));
        assert_fails(import_to("four", output, NULL, NULL, ERR), PERCH_EIO, "already exists");
    }
    locks = LOCKS_WORK;
}

enum { CANNOT_MOUNT = 77 };

/* The mount is this process's own, and goes with it. */
static int import_to_a_mount_point(void)
{
    char *text;
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 ||
        mount("disk", "point", NULL, MS_BIND, NULL) != 0)
        return CANNOT_MOUNT;
    return import_to("three", "point", NULL, NULL, NULL) != PERCH_OK ||
           perch_verify("point", NULL, &text, NULL) != PERCH_OK;
}

TEST(a_mount_point_takes_a_dataset)
{
    write_sources();
    assert_ok(folder_make("disk", ERR));
    assert_ok(folder_make("point", ERR));
    int ending;
    const pid_t child = fork();
    if (child == 0)
        _exit(import_to_a_mount_point());
    assert_int_equal(waitpid(child, &ending, 0), child);
    if (WEXITSTATUS(ending) == CANNOT_MOUNT)
        skip_without("the right to mount a file system");
    assert_int_equal(ending, 0);
    assert_int_equal(nodes_in("disk"), 3);
}

static perch_status write_word(FILE *stream, const void *word, perch_error *err)
{
    return fputs(word, stream) < 0 ? fail_errno(err, "cannot write") : PERCH_OK;
}

static perch_status write_around_a_rival(FILE *stream, const void *word, perch_error *err)
{
    TRY(write_word(stream, word, err));
    fflush(stream);
    TRY(file_replace("file", write_word, "rival", err));
    return write_word(stream, word, err);
}

TEST(two_writers_of_one_file_never_leave_a_mixture)
{
    for (locks = LOCK_KINDS - 1; locks != LOCKS_WORK; locks--) {
        arena pool = {0};
        char *text;
        const perch_status status = file_replace("file", write_around_a_rival, "ab", NULL);
        assert_ok(file_read_text(&pool, "file", KIB, &text, ERR));
        assert_string_equal(text, status == PERCH_OK ? "abab" : "rival");
        arena_free(&pool);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(of_two_imports_to_one_place_at_most_one_is_published_and_whole),
        cmocka_unit_test(an_empty_folder_stays_itself_and_a_killed_import_leaves_it_usable),
        cmocka_unit_test(a_mount_point_takes_a_dataset),
        cmocka_unit_test(two_writers_of_one_file_never_leave_a_mixture),
    };
    return run_tests_in_scratch(tests);
}
