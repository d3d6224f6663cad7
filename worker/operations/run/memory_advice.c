#include "worker/operations/run/memory_advice.h"

#include <string.h>

#include "common/protocol/path.h"

enum { MOST_REMEDIES = 3, MOST_MENTIONS = 5, SOURCE_BYTES = 256 * 1024 };

/* Some advice holds only if what a run writes is on a disk, or only if it is not. */
enum remedy_scope { ALWAYS, WITH_DISK, WITHOUT_DISK };

/* Those that are the likeliest cause when they appear come first. */
static const struct {
    const char *mentions[MOST_MENTIONS], *advice;
    enum remedy_scope scope;
} remedies[] = {
    {{"/dev/shm", "~/", "$HOME", "expanduser", "Path.home"},
     "files in /dev/shm and the home folder count as memory, so write large ones to /tmp",
     WITH_DISK},
    {{"convert_from_path", "convert_from_bytes"},
     "pdf2image holds every page at once, so convert one at a time with first_page=n, last_page=n, "
     "or pass output_folder=\"/tmp\", fmt=\"jpeg\", paths_only=True"},
    {{"imshow", "matshow"},
     "imshow needs many times a picture's size, so shrink it first: image = PIL.Image.open(path); "
     "image.thumbnail((1600, 1600)); or show array[::4, ::4]"},
    {{"get_pixmap", "pdfplumber"},
     "take a PDF one page at a time, keep no page's picture in a list, and with pdfplumber call "
     "page.close() after each"},
    {{"pdftoppm"},
     "have pdftoppm write smaller files, with -jpeg -r 100, or fewer, with -f and -l",
     WITHOUT_DISK},
    {{"load_workbook", "read_excel"},
     "read a large workbook row by row, with openpyxl.load_workbook(path, read_only=True) and "
     "iter_rows(values_only=True)"},
    {{"to_excel", "Workbook("},
     "write a large workbook row by row, with openpyxl.Workbook(write_only=True) and append"},
    {{"read_csv", "read_table"},
     "read a large table in parts, with pandas.read_csv(path, usecols=[...], chunksize=100_000), "
     "and "
     "keep only each part's totals"},
    {{"read_parquet"},
     "read Parquet in parts, with pyarrow.parquet.ParquetFile(path).iter_batches(columns=[...])"},
    {{".merge("},
     "a merge on keys that repeat on both sides multiplies the rows, so drop_duplicates "
     "or aggregate one side first"},
    {{"get_dummies", "toarray(", "todense("},
     "keep a wide matrix sparse: get_dummies(sparse=True), and no toarray()"},
    {{"Image.open"},
     "open one picture at a time, and shrink it at once with image.thumbnail((1600, 1600))"},
    {{"dpi=", "figsize="},
     "a figure takes 4 bytes a pixel, so lower dpi or figsize, and plt.close() each"},
    {{"AudioSegment"},
     "pydub holds a whole recording uncompressed, so cut or convert it with ffmpeg"},
    {{"extractall", "unzip ", "tar x", "tar -x"},
     "unpack only the members that you need, or read them as streams with zipfile.ZipFile.open",
     WITHOUT_DISK},
    {{".read()", ".readlines()", "read_text(", "readFileSync"},
     "read a large file line by line instead of whole"},
    {{"numpy"}, "work on slices of a large array, and use dtype=\"float32\""},
};

/* A file that cannot be read only makes the advice more general. */
static void add_stored(struct buffer *source, struct task *task, const struct file *file)
{
    struct fault ignored;
    int64_t size = min_of(file->size, TEMPLATES_SCANNED_BYTES);
    const char *text = conversation_read_file(&task->conversation, file, 0, size, &ignored);
    if (text)
        buffer_add(source, text, (size_t)size);
}

/* The program, and the stored code that it names, as it would to import or start it. */
static void gather_source(struct buffer *source, struct task *task, const struct launch *launch)
{
    const struct file *program = launch->path ? manifest_get(launch->shown, launch->path) : NULL;
    const struct value *code = value_get(task->job.fields, "code");
    if (code)
        buffer_add(source, code->bytes,
                   (size_t)min_of((int64_t)code->size, TEMPLATES_SCANNED_BYTES));
    else if (program)
        add_stored(source, task, program);
    size_t own = source->size;
    for (size_t i = 0; i < launch->shown->count && source->size < SOURCE_BYTES; i++) {
        const struct file *file = launch->shown->files[i];
        const char *name = path_name(file->path);
        if (!file->folder && file != program && languages_is_code(name) &&
            memmem(buffer_text(source), own, name, strcspn(name, ".")))
            add_stored(source, task, file);
    }
}

static bool mentions_any(const struct buffer *source, const char *const *words)
{
    for (size_t i = 0; i < MOST_MENTIONS && words[i]; i++)
        if (memmem(buffer_text(source), source->size, words[i], strlen(words[i])))
            return true;
    return false;
}

const char *memory_advice_for(struct task *task, const struct launch *launch, bool has_disk)
{
    enum remedy_scope excluded = has_disk ? WITHOUT_DISK : WITH_DISK;
    AUTO_BUFFER struct buffer source = {0}, advice = {0};
    gather_source(&source, task, launch);
    for (size_t i = 0, given = 0; i < COUNT_OF(remedies) && given < MOST_REMEDIES; i++)
        if (remedies[i].scope != excluded && mentions_any(&source, remedies[i].mentions))
            buffer_printf(&advice, "%s%s", given++ ? "; " : "", remedies[i].advice);
    return advice.size ? arena_text(task->arena, advice.data)
                       : "work in smaller parts, one file, page or batch of rows at a time";
}
