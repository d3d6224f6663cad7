#include "ops/command/gateway/open_webui/zip.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <zlib.h>

/*
 * Entries are deflate streams of uncompressed blocks. Unlike the method "stored", those mark their
 * own end, which some readers need when the sizes come after the data.
 */
enum {
    FORMAT_VERSION = 20,
    MADE_ON_UNIX = 3 << 8,
    SIZES_FOLLOW_DATA = 1 << 3,
    NAME_IS_UTF8 = 1 << 11,
    LARGEST_BLOCK = 65535,
};

static void add_number(struct buffer *out, int bytes, int64_t number)
{
    for (int i = 0; i < bytes; i++)
        buffer_add(out, &(unsigned char){(unsigned char)((uint64_t)number >> 8 * i)}, 1);
}

/* The format has no time zone, and no year before 1980. */
static uint32_t dos_time(int64_t time_ms)
{
    struct tm at;
    if (!gmtime_r(&(time_t){time_ms / 1000}, &at) || at.tm_year < 80)
        at = (struct tm){.tm_year = 80, .tm_mday = 1};
    return (uint32_t)(at.tm_year - 80) << 25 |
           (uint32_t)((at.tm_mon + 1) << 21 | at.tm_mday << 16 | at.tm_hour << 11 | at.tm_min << 5 |
                      at.tm_sec / 2);
}

static void add_sizes(struct buffer *out, const struct zip *zip, int64_t packed)
{
    add_number(out, 4, zip->checksum);
    add_number(out, 4, packed);
    add_number(out, 4, zip->size);
}

/* The fields that an entry's header shares with its row in the directory. */
static void add_description(struct buffer *out, const struct zip *zip, int64_t packed)
{
    add_number(out, 2, FORMAT_VERSION);
    add_number(out, 2, SIZES_FOLLOW_DATA | NAME_IS_UTF8);
    add_number(out, 2, Z_DEFLATED);
    add_number(out, 4, zip->time);
    add_sizes(out, zip, packed);
    add_number(out, 2, (int64_t)strlen(zip->name));
    add_number(out, 2, 0); /* no extra field */
}

void zip_open_entry(struct zip *zip, struct buffer *out, const char *name, int64_t modified_ms)
{
    size_t before = out->size;
    zip->name = name;
    zip->time = dos_time(modified_ms);
    zip->size = zip->checksum = 0;
    buffer_add_text(out, "PK\3\4");
    add_description(out, zip, 0);
    buffer_add_text(out, name);
    zip->start = zip->written;
    zip->written += (int64_t)(out->size - before);
    zip->data_start = zip->written;
}

static void add_block(struct zip *zip, struct buffer *out, const char *data, int64_t size)
{
    size_t before = out->size;
    add_number(out, 1, size == 0); /* whether it is the last */
    add_number(out, 2, size);
    add_number(out, 2, ~size);
    buffer_add(out, data, (size_t)size);
    zip->written += (int64_t)(out->size - before);
}

void zip_add(struct zip *zip, struct buffer *out, const char *data, size_t size)
{
    for (size_t at = 0; at < size; at += LARGEST_BLOCK) {
        int64_t block = min_of((int64_t)(size - at), LARGEST_BLOCK);
        zip->checksum = (uint32_t)crc32(zip->checksum, (const Bytef *)data + at, (uInt)block);
        add_block(zip, out, data + at, block);
    }
    zip->size += (int64_t)size;
}

static void add_to_directory(struct zip *zip, int64_t packed)
{
    bool is_folder = zip->name[strlen(zip->name) - 1] == '/';
    buffer_add_text(&zip->directory, "PK\1\2");
    add_number(&zip->directory, 2, MADE_ON_UNIX | FORMAT_VERSION);
    add_description(&zip->directory, zip, packed);
    add_number(&zip->directory, 8, 0); /* no comment, the first disk, no DOS attributes */
    add_number(&zip->directory, 2, is_folder ? S_IFDIR | 0755 : S_IFREG | 0644);
    add_number(&zip->directory, 4, zip->start);
    buffer_add_text(&zip->directory, zip->name);
    zip->entries++;
}

void zip_close_entry(struct zip *zip, struct buffer *out)
{
    add_block(zip, out, "", 0);
    int64_t packed = zip->written - zip->data_start;
    size_t before = out->size;
    buffer_add_text(out, "PK\7\10");
    add_sizes(out, zip, packed);
    zip->written += (int64_t)(out->size - before);
    add_to_directory(zip, packed);
}

void zip_finish(struct zip *zip, struct buffer *out)
{
    buffer_add(out, buffer_text(&zip->directory), zip->directory.size);
    buffer_add_text(out, "PK\5\6");
    add_number(out, 4, 0); /* one disk */
    add_number(out, 2, zip->entries);
    add_number(out, 2, zip->entries);
    add_number(out, 4, (int64_t)zip->directory.size);
    add_number(out, 4, zip->written);
    add_number(out, 2, 0); /* no comment */
}

void zip_free(struct zip *zip)
{
    buffer_free(&zip->directory);
}
