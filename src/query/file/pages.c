#include "query/file/pages.h"

#include "query/file/record.h"

#define PAGE_BYTES 16384
#define FILE_HEADER_BYTES 100
#define NUMBER_BYTES 4 /* of a page's number */
#define OFFSET_BYTES 2
/* SQLite locks the bytes at 1 GiB, so their page holds nothing. */
#define LOCK_PAGE ((1u << 30) / PAGE_BYTES + 1)

/* How much of a record stays in its leaf. */
#define MAX_LOCAL_BYTES (PAGE_BYTES - 35)
#define MIN_LOCAL_BYTES ((PAGE_BYTES - 12) * 32 / 255 - 23)
#define OVERFLOW_BYTES (PAGE_BYTES - NUMBER_BYTES)

#define FAN_OUT 1000
#define MAX_LEVELS 4 /* enough for every page that has a number */

enum {
	INTERIOR = 5,
	LEAF = 13,
};

/* Its cells' offsets grow from the front, after the header, and the cells from the back. */
typedef struct {
	uint8_t bytes[PAGE_BYTES];
	unsigned count, front, back;
} Page;

typedef struct {
	uint32_t page;
	uint64_t last_row;
} Child;

typedef struct {
	Child children[FAN_OUT + 2];
	unsigned count;
} Level;

/* The right edge of a B-tree. The rest has been written. */
typedef struct {
	Page page; /* a leaf, until the tree is closed; then its root */
	Level levels[MAX_LEVELS];
	uint64_t rows;
} Tree;

struct KerfPages {
	FILE *out;
	uint32_t count;
	GByteArray *record;
	Tree table, schema;
};

static uint32_t number_after(uint32_t number)
{
	return number + 1 + (number + 1 == LOCK_PAGE);
}

static uint32_t write_page(KerfPages *pages, const uint8_t *bytes)
{
	if (pages->count + 1 == LOCK_PAGE)
		fseek(pages->out, PAGE_BYTES, SEEK_CUR);
	fwrite(bytes, 1, PAGE_BYTES, pages->out);
	return pages->count = number_after(pages->count);
}

static void begin_page(Page *page, uint8_t kind)
{
	*page = (Page){ .bytes = { kind }, .front = kind == LEAF ? 8 : 12, .back = PAGE_BYTES };
}

static uint8_t *add_cell(Page *page, size_t size)
{
	page->back -= size;
	kerf_put_big_endian(page->bytes + page->front, page->back, OFFSET_BYTES);
	page->front += OFFSET_BYTES;
	page->count++;
	return page->bytes + page->back;
}

static uint8_t *seal(Page *page)
{
	kerf_put_big_endian(kerf_put_big_endian(page->bytes + 3, page->count, 2), page->back,
			    OFFSET_BYTES);
	return page->bytes;
}

static void fill_interior(Page *page, const Child *children, unsigned count)
{
	begin_page(page, INTERIOR);
	for (const Child *child = children; child < children + count - 1; child++) {
		uint8_t cell[NUMBER_BYTES + KERF_VARINT_MAX_BYTES];
		size_t size = kerf_put_varint(kerf_put_big_endian(cell, child->page, NUMBER_BYTES),
					      child->last_row) -
			      cell;

		memcpy(add_cell(page, size), cell, size);
	}
	kerf_put_big_endian(page->bytes + 8, children[count - 1].page, NUMBER_BYTES);
}

/* Writes the tree's page as a child at @level. Two stay behind, as no page may have just one. */
static void push(KerfPages *pages, Tree *tree, Level *level, uint64_t last_row)
{
	level->children[level->count++] = (Child){ write_page(pages, seal(&tree->page)), last_row };
	if (level->count < FAN_OUT + 2)
		return;
	fill_interior(&tree->page, level->children, FAN_OUT);
	push(pages, tree, level + 1, level->children[FAN_OUT - 1].last_row);
	level->count = 2;
	memcpy(level->children, level->children + FAN_OUT, level->count * sizeof(Child));
}

static void close_tree(KerfPages *pages, Tree *tree)
{
	for (Level *level = tree->levels; level < tree->levels + MAX_LEVELS && level->count;
	     level++) {
		push(pages, tree, level, tree->rows);
		fill_interior(&tree->page, level->children, level->count);
		level->count = 0;
	}
	tree->rows = 0;
}

/* Returns the number of the first page of the chain. */
static uint32_t write_overflow(KerfPages *pages, const uint8_t *bytes, size_t size)
{
	uint32_t first = number_after(pages->count);

	for (size_t done = 0; done < size; done += OVERFLOW_BYTES) {
		uint8_t page[PAGE_BYTES] = { 0 };

		if (size - done > OVERFLOW_BYTES)
			kerf_put_big_endian(page, number_after(number_after(pages->count)),
					    NUMBER_BYTES);
		memcpy(page + NUMBER_BYTES, bytes + done, MIN(size - done, OVERFLOW_BYTES));
		write_page(pages, page);
	}
	return first;
}

static size_t measure_local(size_t size)
{
	size_t spare;

	if (size <= MAX_LOCAL_BYTES)
		return size;
	spare = MIN_LOCAL_BYTES + (size - MIN_LOCAL_BYTES) % OVERFLOW_BYTES;
	return spare <= MAX_LOCAL_BYTES ? spare : MIN_LOCAL_BYTES;
}

static void add_row(KerfPages *pages, Tree *tree, const KerfValue *cells, size_t count)
{
	size_t size;
	const uint8_t *record = kerf_sqlite_encode_row(pages->record, cells, count, &size);
	uint8_t start[2 * KERF_VARINT_MAX_BYTES], *cell;
	size_t start_size = kerf_put_varint(kerf_put_varint(start, size), tree->rows + 1) - start;
	size_t local = measure_local(size);
	size_t cell_size = start_size + local + (local < size ? NUMBER_BYTES : 0);

	if (tree->page.front + OFFSET_BYTES + cell_size > tree->page.back) {
		push(pages, tree, tree->levels, tree->rows);
		begin_page(&tree->page, LEAF);
	}
	tree->rows++;
	cell = mempcpy(mempcpy(add_cell(&tree->page, cell_size), start, start_size), record, local);
	if (local < size)
		kerf_put_big_endian(cell, write_overflow(pages, record + local, size - local),
				    NUMBER_BYTES);
}

KerfPages *kerf_pages_new(FILE *out)
{
	KerfPages *pages = g_new0(KerfPages, 1);

	pages->out = out;
	pages->record = g_byte_array_new();
	begin_page(&pages->table.page, LEAF);
	begin_page(&pages->schema.page, LEAF);
	/* It only holds the place of the first. */
	write_page(pages, pages->schema.page.bytes);
	return pages;
}

void kerf_pages_add_row(KerfPages *pages, const KerfValue *cells, size_t count)
{
	add_row(pages, &pages->table, cells, count);
}

void kerf_pages_end_table(KerfPages *pages, const char *name, const char *declaration)
{
	uint32_t root;

	close_tree(pages, &pages->table);
	root = write_page(pages, seal(&pages->table.page));
	begin_page(&pages->table.page, LEAF);
	add_row(pages, &pages->schema,
		(KerfValue[]){ kerf_string("table"), kerf_string(name), kerf_string(name),
			       kerf_uint(root), kerf_string(declaration) },
		5);
}

static void fill_file_header(uint8_t *header, uint32_t page_count)
{
	const struct {
		unsigned offset, bytes;
		uint32_t value;
	} fields[] = {
		{ 16, 2, PAGE_BYTES },
		{ 18, 2, 0x0101 },   /* a rollback journal, for writers and readers */
		{ 21, 3, 0x402020 }, /* fixed fractions of a page */
		{ 24, 4, 1 },        /* the number of changes */
		{ 28, 4, page_count },
		{ 40, 4, 1 }, /* the schema's cookie */
		{ 44, 4, 4 }, /* its format */
		{ 56, 4, 1 }, /* UTF-8 */
		{ 92, 4, 1 }, /* the change as of which the page count is right */
	};

	memset(header, 0, FILE_HEADER_BYTES);
	memcpy(header, KERF_SQLITE_MAGIC, sizeof(KERF_SQLITE_MAGIC));
	memcpy(header + 68, KERF_SQLITE_APPLICATION, sizeof(KERF_SQLITE_APPLICATION));
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
		kerf_put_big_endian(header + fields[i].offset, fields[i].value, fields[i].bytes);
}

void kerf_pages_finish(KerfPages *pages)
{
	Page *root = &pages->schema.page;

	close_tree(pages, &pages->schema);
	/* The schema's root shares the first page. That page alone may have a single child. */
	if (root->front + FILE_HEADER_BYTES > root->back)
		fill_interior(root, &(Child){ .page = write_page(pages, seal(root)) }, 1);
	memmove(root->bytes + FILE_HEADER_BYTES, seal(root), root->front);
	fill_file_header(root->bytes, pages->count);
	fseek(pages->out, 0, SEEK_SET);
	fwrite(root->bytes, 1, PAGE_BYTES, pages->out);
	g_byte_array_unref(pages->record);
	g_free(pages);
}
