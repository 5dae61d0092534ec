#include "analysis/fit/phrase.h"

#include <glib.h>
#include <math.h>

/* A base nearer to 1 than this would print as 1. */
#define PLAIN_BASE 0.05

char *kerf_phrase_formula(const KerfFormula *formula)
{
	static const char *const factors[KERF_MODELS] = {
		[KERF_MODEL_LOGARITHMIC] = " ln x",
		[KERF_MODEL_LINEAR] = " x",
		[KERF_MODEL_LINEARITHMIC] = " x ln x",
		[KERF_MODEL_QUADRATIC] = " x",
	};
	const double *b = formula->b;
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%.4g", b[0]);
	if (formula->model == KERF_MODEL_POWER)
		g_string_append_printf(text, " x^%.3g", b[1]);
	else if (formula->model == KERF_MODEL_EXPONENTIAL && fabs(b[1] - 1) < PLAIN_BASE)
		g_string_append_printf(text, " e^(%.4g x)", log(b[1]));
	else if (formula->model == KERF_MODEL_EXPONENTIAL)
		g_string_append_printf(text, " × %.4g^x", b[1]);
	for (int i = 1; factors[formula->model] && i < KERF_MODEL_MAX_TERMS; i++)
		if (b[i] != 0)
			g_string_append_printf(text, " %c %.4g%s", b[i] < 0 ? '-' : '+', fabs(b[i]),
					       i == 1 ? factors[formula->model] : " x²");
	if (g_str_has_prefix(text->str, "0 + "))
		g_string_erase(text, 0, strlen("0 + "));
	return g_string_free(text, FALSE);
}

char *kerf_phrase_order(const KerfGrowth *growth)
{
	return growth->model == KERF_MODEL_POWER ? g_strdup_printf("x^%.3g", growth->degree)
						 : g_strdup(kerf_model_names[growth->model]);
}

char *kerf_phrase_models(unsigned models)
{
	GString *text = g_string_new(NULL);

	for (KerfModel model = 0; model < KERF_MODELS; model++) {
		if (!(models & 1u << model))
			continue;
		if (text->len)
			g_string_append(text, models >> model == 1 ? " or " : ", ");
		g_string_append(text, kerf_model_names[model]);
	}
	return g_string_free(text, !text->len);
}
