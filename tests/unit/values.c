/* Parameters' values, from text and back, and guesses at misspelt names. */
#include "mca/value.h"
#include "util/words.h"

#include <check.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

static int64_t number;
static const weft_param size_row = {.name = "size", .type = WEFT_PARAM_SIZE, .value = &number};

static const struct {
    const char *text;
    int64_t value;
    const char *printed;
} sizes[] = {
    {"0", 0, "0"},
    {"010", 10, "10"},
    {" 1025 ", 1025, "1025"},
    {"64k", 65536, "64k"},
    {"3 MiB", 3145728, "3m"},
    {"0x400K", 1048576, "1m"},
    {"2048GB", 2199023255552, "2048g"},
    {"9223372036854775807", INT64_MAX, "9223372036854775807"},
};

static const char *const bad_sizes[] = {"",    "k",   "1.5m",        "1,000",
                                        "1e3", "4kk", "4k 4",        "1 000",
                                        "-1",  "4t",  "8589934592g", "9223372036854775808"};

START_TEST(sizes_are_read_and_printed)
{
    ck_assert_int_eq(weft_value_parse(&size_row, sizes[_i].text, "here"), WEFT_SUCCESS);
    ck_assert_int_eq(number, sizes[_i].value);
    ck_assert_str_eq(weft_value_text(&size_row), sizes[_i].printed);
}
END_TEST

START_TEST(a_bad_size_changes_nothing)
{
    number = 5;
    ck_assert_int_ne(weft_value_parse(&size_row, bad_sizes[_i], "here"), WEFT_SUCCESS);
    ck_assert_int_eq(number, 5);
    ck_assert_ptr_nonnull(strstr(weft_message(), "here is \""));
}
END_TEST

START_TEST(numbers_keep_to_their_limits_and_take_no_unit)
{
    const weft_param row = {.type = WEFT_PARAM_INT, .value = &number, .least = -2, .most = 2048};
    ck_assert_int_eq(weft_value_parse(&row, "-2", "here"), WEFT_SUCCESS);
    ck_assert_int_eq(weft_value_parse(&row, "2048", "here"), WEFT_SUCCESS);
    ck_assert_int_ne(weft_value_parse(&row, "-3", "here"), WEFT_SUCCESS);
    ck_assert_int_ne(weft_value_parse(&row, "2049", "here"), WEFT_SUCCESS);
    ck_assert_int_ne(weft_value_parse(&row, "1k", "here"), WEFT_SUCCESS);
    ck_assert_str_eq(weft_value_text(&row), "2048");
}
END_TEST

START_TEST(flags_take_the_usual_words)
{
    static const char *const words[] = {"0", "1", "No", "YES", "off", " on", "false", "True"};
    bool flag = true;
    const weft_param row = {.type = WEFT_PARAM_BOOL, .value = &flag};
    for (int i = 0; i < LENGTH(words); i++) {
        ck_assert_int_eq(weft_value_parse(&row, words[i], "here"), WEFT_SUCCESS);
        ck_assert_int_eq(flag, i % 2);
    }
    ck_assert_int_ne(weft_value_parse(&row, "yes no", "here"), WEFT_SUCCESS);
}
END_TEST

START_TEST(the_nearest_name_is_guessed)
{
    weft_guess swapped = {.typed = "TPC"}, far = {.typed = "openib"};
    const char *list = "self, sm tcp,,ofi";
    ck_assert_int_eq(weft_word_count(list), 4);
    for (int i = 0; i < 4; i++) {
        weft_guess_offer(&far, weft_word_at(list, i));
        weft_guess_offer(&swapped, (const char *[]){"self", "sm", "tcp", "ofi"}[i]);
    }
    ck_assert_str_eq(swapped.nearest, "tcp");
    ck_assert(weft_guess_is_close(&swapped));
    ck_assert(!weft_guess_is_close(&far));
}
END_TEST

int main(void)
{
    TCase *cases = tcase_create("values");
    tcase_add_loop_test(cases, sizes_are_read_and_printed, 0, LENGTH(sizes));
    tcase_add_loop_test(cases, a_bad_size_changes_nothing, 0, LENGTH(bad_sizes));
    tcase_add_test(cases, numbers_keep_to_their_limits_and_take_no_unit);
    tcase_add_test(cases, flags_take_the_usual_words);
    tcase_add_test(cases, the_nearest_name_is_guessed);
    Suite *suite = suite_create("values");
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures != 0;
}
