#include "worker/runtimes/templates.h"

#include <string.h>

#include "worker/runtimes/languages.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* How the variables begin that the C library and OpenSSL read as any interpreter starts. */
#define READ_BY_ALL "LD_", "GLIBC_", "MALLOC_", "LANG", "LC_", "HOME", "OPENSSL_"

/* Spare cells let jobs that come in a burst start at once. Short jobs feel the wait most. */
static const struct template_row templates[TEMPLATE_KINDS] = {
    [TEMPLATE_BARE] = {"bare", .spare_cells = 4},
    [TEMPLATE_DOCUMENTS] = {"documents",
                            WORDS("docx", "pptx", "pypdf", "reportlab", "PIL", "lxml", "fpdf",
                                  "qrcode"),
                            .spare_cells = 2, .fallback = TEMPLATE_BARE},
    [TEMPLATE_DATA] = {"data",
                       WORDS("pandas", "numpy", "matplotlib", "pylab", "openpyxl", "pyarrow",
                             "pytesseract", "plotly", "cv2", "camelot", "wordcloud",
                             "/skills/xlsx"),
                       .spare_cells = 2, .fallback = TEMPLATE_BARE},
    [TEMPLATE_STATISTICS] = {"statistics",
                             WORDS("scipy", "seaborn", "sklearn", "statsmodels", "xgboost"),
                             .spare_cells = 1, .on_demand = true, .fallback = TEMPLATE_DATA},
    [TEMPLATE_NONE] = {"plain", .spare_cells = 2},
    /* It starts outside the workspace, because Node remembers that a package.json was absent. */
    [TEMPLATE_NODE] = {"node",
                       .command = WORDS("PWD=/", LANGUAGE_LAUNCHER("javascript"),
                                        CELL_ASSETS "/node/parked.cjs"),
                       .stands_for = LANGUAGE_LAUNCHER("javascript"),
                       .early_reads = WORDS(READ_BY_ALL, "NODE_", "UV_", "V8_", "ICU_", "SSL_",
                                            "TZ", "FORCE_COLOR", "SANDPOOL_"),
                       .spare_cells = 1, .on_demand = true, .fallback = TEMPLATE_NONE,
                       .least_memory_mb = 256, .least_processes = 32},
    [TEMPLATE_OFFICE] = {"office",
                         .command = WORDS("/usr/bin/python3", CELL_ASSETS "/tools/parked_view.py"),
                         .spare_cells = 1, .on_demand = true, .fallback = TEMPLATE_DOCUMENTS,
                         .least_memory_mb = 256, .least_processes = 32},
};

const struct template_row *templates_row(enum template_id id)
{
    return &templates[id];
}

int templates_kept(bool preloads)
{
    return preloads ? TEMPLATE_COUNT : TEMPLATE_BARE + 1;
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

static bool begins_with_any(const char *variable, const char *const *beginnings)
{
    for (; beginnings && *beginnings; beginnings++)
        if (starts_with(variable, *beginnings))
            return true;
    return false;
}

enum template_id templates_for_command(const char *command, const struct value *env)
{
    for (enum template_id id = TEMPLATE_NONE; command && id < TEMPLATE_KINDS; id++) {
        if (!templates[id].stands_for || !same(templates[id].stands_for, command))
            continue;
        for (size_t i = 0; i < value_count(env); i++)
            if (begins_with_any(value_key_at(env, i), templates[id].early_reads))
                return TEMPLATE_NONE;
        return id;
    }
    return TEMPLATE_NONE;
}

bool templates_have_read(const char *variable)
{
    return begins_with_any(variable,
                           WORDS(READ_BY_ALL, "PYTHON", "XDG_", "MPL", "MATPLOTLIB", "OMP_",
                                 "OPENBLAS_", "NPY_", "NUMPY_", "PANDAS_", "ARROW_", "JE_ARROW_",
                                 "OPENPYXL_", "PILLOW_", "RL_", "FONTCONFIG_", "GOMP_", "SCIPY_",
                                 "SKLEARN_", "JOBLIB_", "LOKY_", "SM_"));
}
