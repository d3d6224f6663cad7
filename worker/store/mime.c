#include "worker/store/mime.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/protocol/path.h"

#define OFFICE "application/vnd.openxmlformats-officedocument."
#define MICROSOFT "application/vnd.ms-"
#define WITH_MACROS ".macroEnabled.12"
#define OPEN_DOCUMENT "application/vnd.oasis.opendocument."

static const struct {
    const char *extension, *mime;
} by_extension[] = {
    {"csv", "text/csv"},
    {"tsv", "text/tab-separated-values"},
    {"txt", "text/plain"},
    {"log", "text/plain"},
    {"md", "text/markdown"},
    {"tex", "text/x-tex"},
    {"gv", "text/vnd.graphviz"},
    {"html", "text/html"},
    {"htm", "text/html"},
    {"css", "text/css"},
    {"ics", "text/calendar"},
    {"vcf", "text/vcard"},
    {"eml", "message/rfc822"},
    {"mbox", "application/mbox"},
    {"json", "application/json"},
    {"geojson", "application/geo+json"},
    {"jsonl", "application/jsonl"},
    {"ndjson", "application/x-ndjson"},
    {"ipynb", "application/x-ipynb+json"},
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
    {"ppsx", OFFICE "presentationml.slideshow"},
    {"xlsm", MICROSOFT "excel.sheet" WITH_MACROS},
    {"xltm", MICROSOFT "excel.template" WITH_MACROS},
    {"xlam", MICROSOFT "excel.addin" WITH_MACROS},
    {"xlsb", MICROSOFT "excel.sheet.binary" WITH_MACROS},
    {"docm", MICROSOFT "word.document" WITH_MACROS},
    {"dotm", MICROSOFT "word.template" WITH_MACROS},
    {"pptm", MICROSOFT "powerpoint.presentation" WITH_MACROS},
    {"potm", MICROSOFT "powerpoint.template" WITH_MACROS},
    {"ppsm", MICROSOFT "powerpoint.slideshow" WITH_MACROS},
    {"xls", MICROSOFT "excel"},
    {"xlt", MICROSOFT "excel"},
    {"doc", "application/msword"},
    {"ppt", MICROSOFT "powerpoint"},
    {"pps", MICROSOFT "powerpoint"},
    {"vsdx", MICROSOFT "visio.drawing.main+xml"},
    {"xps", MICROSOFT "xpsdocument"},
    {"ods", OPEN_DOCUMENT "spreadsheet"},
    {"odt", OPEN_DOCUMENT "text"},
    {"odp", OPEN_DOCUMENT "presentation"},
    {"odg", OPEN_DOCUMENT "graphics"},
    {"ots", OPEN_DOCUMENT "spreadsheet-template"},
    {"ott", OPEN_DOCUMENT "text-template"},
    {"otp", OPEN_DOCUMENT "presentation-template"},
    {"fods", OPEN_DOCUMENT "spreadsheet-flat-xml"},
    {"fodt", OPEN_DOCUMENT "text-flat-xml"},
    {"fodp", OPEN_DOCUMENT "presentation-flat-xml"},
    {"parquet", "application/vnd.apache.parquet"},
    {"feather", "application/vnd.apache.arrow.file"},
    {"arrow", "application/vnd.apache.arrow.file"},
    {"sqlite", "application/vnd.sqlite3"},
    {"sqlite3", "application/vnd.sqlite3"},
    {"zip", "application/zip"},
    {"gz", "application/gzip"},
    {"tgz", "application/gzip"},
    {"zst", "application/zstd"},
    {"tar", "application/x-tar"},
    {"bz2", "application/x-bzip2"},
    {"xz", "application/x-xz"},
    {"7z", "application/x-7z-compressed"},
    {"rar", "application/vnd.rar"},
    {"png", "image/png"},
    {"jpg", "image/jpeg"},
    {"jpeg", "image/jpeg"},
    {"gif", "image/gif"},
    {"webp", "image/webp"},
    {"bmp", "image/bmp"},
    {"tif", "image/tiff"},
    {"tiff", "image/tiff"},
    {"heic", "image/heic"},
    {"heif", "image/heif"},
    {"avif", "image/avif"},
    {"ico", "image/vnd.microsoft.icon"},
    {"svg", "image/svg+xml"},
    {"emf", "image/emf"},
    {"wmf", "image/wmf"},
    {"ttf", "font/ttf"},
    {"otf", "font/otf"},
    {"wav", "audio/wav"},
    {"mp3", "audio/mpeg"},
    {"ogg", "audio/ogg"},
    {"flac", "audio/flac"},
    {"m4a", "audio/mp4"},
    {"aac", "audio/aac"},
    {"opus", "audio/ogg"},
    {"mp4", "video/mp4"},
    {"webm", "video/webm"},
    {"mov", "video/quicktime"},
    {"mkv", "video/x-matroska"},
    {"avi", "video/x-msvideo"},
    {"py", "text/x-python"},
    {"js", "text/javascript"},
    {"mjs", "text/javascript"},
    {"cjs", "text/javascript"},
    {"tsx", "text/x-typescript"},
    {"sh", "application/x-sh"},
    {"java", "text/x-java"},
    {"cpp", "text/x-c++src"},
    {"go", "text/x-go"},
    {"rb", "text/x-ruby"},
    {"r", "text/x-r"},
};

/* Extensions that a kind of text shares with a binary format. */
static const struct {
    const char *extension, *text, *binary;
} shared_extensions[] = {
    {"ts", "text/x-typescript", "video/mp2t"},
    {"mts", "text/x-typescript", "video/mp2t"},
    {"dot", "text/vnd.graphviz", "application/msword"},
    {"pot", "text/plain", MICROSOFT "powerpoint"},
    {"msg", "text/plain", MICROSOFT "outlook"},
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
    {4, "ftypheic", "image/heic"},
    {4, "ftypheix", "image/heic"},
    {4, "ftypavif", "image/avif"},
    {0, "%PDF-", "application/pdf"},
    {0, "{\\rtf1", "application/rtf"},
    {0, "PAR1\x15", "application/vnd.apache.parquet"},
};

static const char *from_extension(const char *path, bool is_text)
{
    const char *extension = path_extension(path);
    for (size_t i = 0; i < COUNT_OF(shared_extensions); i++)
        if (strcasecmp(extension, shared_extensions[i].extension) == 0)
            return is_text ? shared_extensions[i].text : shared_extensions[i].binary;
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
    bool has_nul = memchr(leading, '\0', size);
    const char *named = from_extension(path, !has_nul), *found = from_signature(leading, size);
    /* Pictures often have the wrong extension; text may begin with anything. */
    if (found && !(named && starts_with(named, "text/")))
        return found;
    if (named)
        return named;
    bool is_text = !has_nul && text_is_valid(leading, size - text_unfinished(leading, size));
    return is_text ? "text/plain" : "application/octet-stream";
}
