/* The Range header. The parts of the input are its value and the file's size. */
#include <regex.h>

#include "ops/command/gateway/http/syntax.h"
#include "tests/fuzz/fuzz.h"

/* -1 for no digits. It stops growing once it is past any file's size. */
static __int128 number_of(const char *header, regmatch_t digits)
{
    __int128 number = 0;
    for (regoff_t i = digits.rm_so; i < digits.rm_eo; i++)
        number = number * 10 + (header[i] - '0') > INT64_MAX ? INT64_MAX
                                                             : number * 10 + (header[i] - '0');
    return digits.rm_so == digits.rm_eo ? -1 : number;
}

/* The same rules by way of a grammar, and in numbers that cannot overflow. */
static struct byte_range expect(const char *header, int64_t size)
{
    static regex_t grammar;
    if (!grammar.re_nsub)
        REQUIRE(regcomp(&grammar, "^bytes=([0-9]*)-([0-9]*)$", REG_EXTENDED | REG_ICASE) == 0);
    const struct byte_range whole = {RANGE_WHOLE, 0, size};
    regmatch_t found[3];
    if (regexec(&grammar, header, COUNT_OF(found), found, 0) != 0)
        return whole;
    __int128 first = number_of(header, found[1]), last = number_of(header, found[2]);
    if (last < 0 ? first < 0 : last < first)
        return whole;
    __int128 start = first < 0 ? size - last : first;
    __int128 end = first < 0 || last < 0 ? size : last + 1;
    start = start < 0 ? 0 : start;
    end = end > size ? size : end;
    if (start >= end)
        return (struct byte_range){RANGE_UNSATISFIABLE};
    return (struct byte_range){RANGE_PART, (int64_t)start, (int64_t)(end - start)};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = {(const char *)data, size};
    AUTO_FREE char *header = fuzz_take_text(&input);
    AUTO_FREE char *digits = fuzz_take_text(&input);
    int64_t file_size = strtoll(digits, NULL, 10) & INT64_MAX;
    struct byte_range range = syntax_range(header, file_size), expected = expect(header, file_size);
    REQUIRE(range.verdict == expected.verdict);
    REQUIRE(range.offset == expected.offset && range.length == expected.length);
    REQUIRE(range.offset >= 0 && range.length >= 0 && range.length <= file_size - range.offset);
    return 0;
}
