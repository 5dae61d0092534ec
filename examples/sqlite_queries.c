/*
 * A small shop in an in-memory SQLite database: fills it, then runs reports on it. The output is
 * the same on every run.
 *
 *   cc -O2 -g -o sqlite_queries sqlite_queries.c -l:libsqlite3.a -lm
 *   ./sqlite_queries [SCALE]      1, the default, takes about two seconds
 */
#include <sqlite3.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const char schema[] =
	"CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, city TEXT);"
	"CREATE TABLE products(id INTEGER PRIMARY KEY, name TEXT, cents INTEGER);"
	"CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, product INTEGER,"
	"                    quantity INTEGER, day INTEGER);"
	"CREATE INDEX orders_by_customer ON orders(customer);";

static const struct {
	const char *title;
	const char *sql;
} reports[] = {
	{ "best city", "SELECT city, sum(quantity * cents) AS revenue FROM orders"
		       " JOIN customers ON customers.id = customer"
		       " JOIN products ON products.id = product"
		       " GROUP BY city ORDER BY revenue DESC, city" },
	{ "best customer", "SELECT name, count(*) AS n FROM customers"
			   " JOIN orders ON customer = customers.id"
			   " GROUP BY customers.id ORDER BY n DESC, name, customers.id" },
	{ "most widely bought", "SELECT name, count(DISTINCT customer) AS buyers FROM orders"
				" JOIN products ON products.id = product"
				" GROUP BY product ORDER BY buyers DESC, product" },
	{ "busiest week", "SELECT day, sum(sum(quantity)) OVER (ORDER BY day ROWS 6 PRECEDING) AS n"
			  " FROM orders GROUP BY day ORDER BY n DESC, day" },
	{ "name search", "SELECT count(*), total(quantity) FROM orders"
			 " JOIN customers ON customers.id = customer WHERE name LIKE '%ka%ro%'" },
	{ "largest order",
	  "SELECT orders.id, quantity * cents AS value FROM orders"
	  " JOIN products ON products.id = product ORDER BY value DESC, orders.id" },
};

static sqlite3 *db;

static void check(int result, int expected)
{
	if (result == expected)
		return;
	fprintf(stderr, "sqlite_queries: %s\n", sqlite3_errmsg(db));
	exit(1);
}

static void execute(const char *sql)
{
	check(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
}

static sqlite3_stmt *prepare(const char *sql)
{
	sqlite3_stmt *statement;

	check(sqlite3_prepare_v2(db, sql, -1, &statement, NULL), SQLITE_OK);
	return statement;
}

static void insert_row(sqlite3_stmt *insert)
{
	check(sqlite3_step(insert), SQLITE_DONE);
	sqlite3_reset(insert);
}

/* Knuth's MMIX generator, so that the data does not depend on the C library. */
static int random_below(int limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005u + 1442695040888963407u;
	return (int)((state >> 33) % (unsigned)limit);
}

static void bind_random_name(sqlite3_stmt *statement, int parameter, int syllable_count)
{
	static const char *const syllables[] = { "ka", "ro", "mi", "ten", "su", "lo", "ban", "de" };
	sqlite3_str *name = sqlite3_str_new(db);

	while (syllable_count-- > 0)
		sqlite3_str_appendall(name, syllables[random_below(COUNT(syllables))]);
	sqlite3_bind_text(statement, parameter, sqlite3_str_finish(name), -1, sqlite3_free);
}

static void add_customers(int count)
{
	sqlite3_stmt *insert = prepare("INSERT INTO customers(name, city) VALUES (?, ?)");

	for (int i = 0; i < count; i++) {
		bind_random_name(insert, 1, 5);
		bind_random_name(insert, 2, 2);
		insert_row(insert);
	}
	sqlite3_finalize(insert);
}

static void add_products(int count)
{
	sqlite3_stmt *insert = prepare("INSERT INTO products(name, cents) VALUES (?, ?)");

	for (int i = 0; i < count; i++) {
		bind_random_name(insert, 1, 4);
		sqlite3_bind_int(insert, 2, 100 + random_below(20000));
		insert_row(insert);
	}
	sqlite3_finalize(insert);
}

static void add_orders(int count, int customers, int products)
{
	sqlite3_stmt *insert =
		prepare("INSERT INTO orders(customer, product, quantity, day) VALUES (?, ?, ?, ?)");

	for (int i = 0; i < count; i++) {
		sqlite3_bind_int(insert, 1, 1 + random_below(customers));
		sqlite3_bind_int(insert, 2, 1 + random_below(products));
		sqlite3_bind_int(insert, 3, 1 + random_below(9));
		sqlite3_bind_int(insert, 4, random_below(365));
		insert_row(insert);
	}
	sqlite3_finalize(insert);
}

/* Reads every row, and prints the first and their number. */
static void run_report(const char *title, const char *sql)
{
	sqlite3_stmt *query = prepare(sql);
	int result, rows = 0;

	printf("%-20s", title);
	while ((result = sqlite3_step(query)) == SQLITE_ROW) {
		if (rows++ == 0)
			printf("%-16s %12lld", sqlite3_column_text(query, 0),
			       sqlite3_column_int64(query, 1));
	}
	check(result, SQLITE_DONE);
	printf("   (row 1 of %d)\n", rows);
	sqlite3_finalize(query);
}

int main(int argc, char **argv)
{
	double scale = argc > 1 ? strtod(argv[1], NULL) : 1;

	if (argc > 2 || !(scale > 0 && scale <= 1000)) {
		fputs("usage: sqlite_queries [SCALE], with SCALE above 0 and at most 1000\n",
		      stderr);
		return 2;
	}

	int customers = 1 + (int)(20000 * scale);
	int products = 1 + (int)(2000 * scale);

	check(sqlite3_open(":memory:", &db), SQLITE_OK);
	execute(schema);
	execute("BEGIN");
	add_customers(customers);
	add_products(products);
	add_orders(1 + (int)(400000 * scale), customers, products);
	execute("COMMIT");
	for (size_t i = 0; i < COUNT(reports); i++)
		run_report(reports[i].title, reports[i].sql);
	check(sqlite3_close(db), SQLITE_OK);
	return 0;
}
