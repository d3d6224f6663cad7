/* A script keeps exactly the functions that it can reach. */
#include "tests/unit/unit.h"

#include "common/redis/pruning.h"

static void test_functions_that_no_later_code_names_are_blanked(void **state)
{
    char source[] = "#!lua\n"
                    "local function a()\nend\n"
                    "local function b()\n  return b()\nend\n"
                    "local function c()\n  if x then\n  end\n  b()\nend\n"
                    "local function d()\n  pcall(a)\nend\n"
                    "  -- c()\n"
                    "return d(c_1, cc, '--')\n";
    pruning_blank_unused(source);
    assert_string_equal(source, "#!lua\n"
                                "local function a()\nend\n"
                                "                  \n            \n   \n"
                                "                  \n           \n     \n     \n   \n"
                                "local function d()\n  pcall(a)\nend\n"
                                "        \n"
                                "return d(c_1, cc, '--')\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_functions_that_no_later_code_names_are_blanked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
