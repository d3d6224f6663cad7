#include "worker/operations/edit/openers.h"

#include <string.h>

/* The container of Office's older formats, in which it also wraps a newer file to encrypt it. */
#define COMPOUND_FILE "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

#define CONVERT(format) "convert it in a run with `soffice --headless --convert-to " format " FILE`"
#define OR_VIEW ", or look at it with view"
#define WORKBOOK                                                                                   \
    "read it in a run with pandas.read_excel(path, sheet_name=None, engine=\"calamine\")" OR_VIEW

/* The first row whose text is part of the media type applies. */
static const struct {
    const char *part, *advice;
    bool is_zip; /* unless it is encrypted */
} openers[] = {
    {"wordprocessingml.document", "read it in a run with python-docx (the docx skill)" OR_VIEW,
     true},
    {"wordprocessingml", CONVERT("docx") OR_VIEW, true},
    {"ms-word", CONVERT("docx") OR_VIEW, true},
    {"msword", CONVERT("docx") OR_VIEW},
    {"opendocument.text", CONVERT("docx") OR_VIEW},
    {"application/rtf", CONVERT("docx") OR_VIEW},
    {"presentationml.presentation", "read it in a run with python-pptx (the pptx skill)" OR_VIEW,
     true},
    {"presentationml", CONVERT("pptx") OR_VIEW, true},
    {"ms-powerpoint.", CONVERT("pptx") OR_VIEW, true},
    {"ms-powerpoint", CONVERT("pptx") OR_VIEW},
    {"opendocument.presentation", CONVERT("pptx") OR_VIEW},
    {"spreadsheetml", WORKBOOK, true},
    {"ms-excel.", WORKBOOK, true},
    {"ms-excel", WORKBOOK},
    {"opendocument.spreadsheet", WORKBOOK},
    {"ms-outlook", "read it in a run with extract_msg.openMsg(path)"},
    {"message/rfc822", "read it in a run with email.message_from_binary_file"},
    {"application/pdf", "read it in a run with `pdftotext -layout FILE -` or pdfplumber" OR_VIEW},
    {"parquet", "read it in a run with pandas.read_parquet(path)"},
    {"arrow.file", "read it in a run with pandas.read_feather(path)"},
    {"sqlite", "query it in a run with sqlite3"},
    {"epub", "read it in a run with `pandoc -t plain FILE`"},
    {"application/zip", "unpack it in a run with unzip"},
    {"image/", "look at it with view, or open it in a run with PIL.Image.open(path)"},
    {"audio/", "inspect or convert it in a run with ffprobe or ffmpeg"},
    {"video/", "inspect it or take frames from it in a run with ffprobe or ffmpeg"},
};

const char *openers_advise(const char *mime, const char *data, size_t size)
{
    size_t signature = strlen(COMPOUND_FILE);
    bool is_compound = size >= signature && memcmp(data, COMPOUND_FILE, signature) == 0;
    for (size_t i = 0; i < COUNT_OF(openers); i++) {
        if (!strstr(mime, openers[i].part))
            continue;
        if (openers[i].is_zip && is_compound)
            return "it is encrypted, or else in an older format than its name says; ask for the "
                   "password, and decrypt it in a run with `python -m msoffcrypto -p PASSWORD FILE "
                   "OUTPUT`";
        return openers[i].advice;
    }
    return NULL;
}
