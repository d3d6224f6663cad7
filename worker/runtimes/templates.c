#include "worker/runtimes/templates.h"

#include <string.h>

#include "common/base/base.h"

static const struct {
    const char *preset;
    const char *const *mentions;
} templates[TEMPLATE_COUNT] = {
    [TEMPLATE_BARE] = {"bare", (const char *const[]){NULL}},
    [TEMPLATE_DOCUMENTS] = {"documents",
                            (const char *const[]){"docx", "pptx", "pypdf", "reportlab", "PIL",
                                                  "lxml", "fpdf", "qrcode", NULL}},
    [TEMPLATE_DATA] = {"data",
                       (const char *const[]){"pandas", "numpy", "matplotlib", "pylab", "openpyxl",
                                             "scipy", "pyarrow", "pytesseract", "seaborn",
                                             "sklearn", "statsmodels", "plotly", "cv2", "xgboost",
                                             "camelot", "wordcloud", "/skills/xlsx", NULL}},
};

int templates_kept(bool preloads)
{
    return preloads ? TEMPLATE_COUNT : TEMPLATE_BARE + 1;
}

const char *templates_preset(enum template_id id)
{
    return templates[id].preset;
}

/* Spare cells let jobs that come in a burst start at once. Short jobs feel the wait most. */
int templates_spare_cells(enum template_id id)
{
    return id == TEMPLATE_BARE ? 4 : 2;
}

enum template_id templates_choose(enum template_id least, const char *source, size_t size)
{
    size = size < TEMPLATES_SCANNED_BYTES ? size : TEMPLATES_SCANNED_BYTES;
    for (enum template_id id = TEMPLATE_COUNT - 1; id > least; id--)
        for (const char *const *name = templates[id].mentions; *name; name++)
            if (memmem(source, size, *name, strlen(*name)))
                return id;
    return least;
}

bool templates_have_read(const char *variable)
{
    static const char *const beginnings[] = {
        "PYTHON",  "LD_",    "GLIBC_",   "MALLOC_",     "LANG",      "LC_",
        "HOME",    "XDG_",   "MPL",      "MATPLOTLIB",  "OMP_",      "OPENBLAS_",
        "NPY_",    "NUMPY_", "PANDAS_",  "ARROW_",      "JE_ARROW_", "OPENPYXL_",
        "PILLOW_", "RL_",    "OPENSSL_", "FONTCONFIG_",
    };
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (starts_with(variable, beginnings[i]))
            return true;
    return false;
}
