#include "worker/store/mime.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/protocol/path.h"

#define OFFICE "application/vnd.openxmlformats-officedocument."
#define OPEN_DOCUMENT "application/vnd.oasis.opendocument."

static const struct {
    const char *extension, *mime;
} by_extension[] = {
    {"csv", "text/csv"},
    {"tsv", "text/tab-separated-values"},
    {"txt", "text/plain"},
    {"log", "text/plain"},
    {"md", "text/markdown"},
    {"html", "text/html"},
    {"htm", "text/html"},
    {"css", "text/css"},
    {"ics", "text/calendar"},
    {"vcf", "text/vcard"},
    {"eml", "message/rfc822"},
    {"json", "application/json"},
    {"geojson", "application/geo+json"},
    {"xml", "application/xml"},
    {"yaml", "application/yaml"},
    {"yml", "application/yaml"},
    {"toml", "application/toml"},
    {"sql", "application/sql"},
    {"rtf", "application/rtf"},
    {"pdf", "application/pdf"},
    {"epub", "application/epub+zip"},
    {"xlsx", OFFICE "spreadsheetml.sheet"},
    {"xltx", OFFICE "spreadsheetml.template"},
    {"docx", OFFICE "wordprocessingml.document"},
    {"dotx", OFFICE "wordprocessingml.template"},
    {"pptx", OFFICE "presentationml.presentation"},
    {"potx", OFFICE "presentationml.template"},
    {"xlsm", "application/vnd.ms-excel.sheet.macroEnabled.12"},
    {"xls", "application/vnd.ms-excel"},
    {"doc", "application/msword"},
    {"ppt", "application/vnd.ms-powerpoint"},
    {"ods", OPEN_DOCUMENT "spreadsheet"},
    {"odt", OPEN_DOCUMENT "text"},
    {"odp", OPEN_DOCUMENT "presentation"},
    {"parquet", "application/vnd.apache.parquet"},
    {"sqlite", "application/vnd.sqlite3"},
    {"zip", "application/zip"},
    {"gz", "application/gzip"},
    {"tgz", "application/gzip"},
    {"zst", "application/zstd"},
    {"tar", "application/x-tar"},
    {"bz2", "application/x-bzip2"},
    {"xz", "application/x-xz"},
    {"7z", "application/x-7z-compressed"},
    {"png", "image/png"},
    {"jpg", "image/jpeg"},
    {"jpeg", "image/jpeg"},
    {"gif", "image/gif"},
    {"webp", "image/webp"},
    {"bmp", "image/bmp"},
    {"tif", "image/tiff"},
    {"tiff", "image/tiff"},
    {"heic", "image/heic"},
    {"avif", "image/avif"},
    {"ico", "image/vnd.microsoft.icon"},
    {"svg", "image/svg+xml"},
    {"wav", "audio/wav"},
    {"mp3", "audio/mpeg"},
    {"ogg", "audio/ogg"},
    {"flac", "audio/flac"},
    {"mp4", "video/mp4"},
    {"webm", "video/webm"},
    {"py", "text/x-python"},
    {"js", "text/javascript"},
    {"mjs", "text/javascript"},
    {"cjs", "text/javascript"},
    {"sh", "application/x-sh"},
    {"java", "text/x-java"},
    {"cpp", "text/x-c++src"},
    {"go", "text/x-go"},
    {"rb", "text/x-ruby"},
    {"r", "text/x-r"},
};

static const struct {
    size_t offset;
    const char *signature, *mime;
} by_signature[] = {
    {0, "\x89PNG\r\n\x1a\n", "image/png"},
    {0, "\xff\xd8\xff", "image/jpeg"},
    {0, "GIF87a", "image/gif"},
    {0, "GIF89a", "image/gif"},
    {8, "WEBPVP8", "image/webp"},
    {0, "%PDF-", "application/pdf"},
};

static const char *from_extension(const char *path)
{
    const char *extension = path_extension(path);
    for (size_t i = 0; i < COUNT_OF(by_extension); i++)
        if (strcasecmp(extension, by_extension[i].extension) == 0)
            return by_extension[i].mime;
    return NULL;
}

static const char *from_signature(const char *leading, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(by_signature); i++) {
        size_t offset = by_signature[i].offset, length = strlen(by_signature[i].signature);
        if (size >= offset + length &&
            memcmp(leading + offset, by_signature[i].signature, length) == 0)
            return by_signature[i].mime;
    }
    return NULL;
}

const char *mime_guess(const char *path, const char *leading, size_t size)
{
    const char *named = from_extension(path), *found = from_signature(leading, size);
    /* Pictures often have the wrong extension; text may begin with anything. */
    if (found && !(named && starts_with(named, "text/")))
        return found;
    if (named)
        return named;
    bool is_text = !memchr(leading, '\0', size) &&
                   text_is_valid(leading, size - text_unfinished(leading, size));
    return is_text ? "text/plain" : "application/octet-stream";
}
