#include "timeline/txn/points.h"

KerfLabels *kerf_labels_new(void)
{
	static const char *const fixed[] = { "", "(other)", "preempted", "blocked", "page-fault" };
	KerfLabels *labels = g_new(KerfLabels, 1);

	labels->names = g_ptr_array_new_with_free_func(g_free);
	labels->labels = g_hash_table_new(g_str_hash, g_str_equal);
	/* Not in the table, so that a probe called "blocked" is a label of its own. */
	for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
		g_ptr_array_add(labels->names, g_strdup(fixed[i]));
	return labels;
}

void kerf_labels_free(KerfLabels *labels)
{
	if (!labels)
		return;
	g_hash_table_unref(labels->labels);
	g_ptr_array_unref(labels->names);
	g_free(labels);
}

uint32_t kerf_labels_intern(KerfLabels *labels, const char *name)
{
	uint32_t label = GPOINTER_TO_UINT(g_hash_table_lookup(labels->labels, name));

	if (label)
		return label;
	label = labels->names->len;
	g_ptr_array_add(labels->names, g_strdup(name));
	g_hash_table_insert(labels->labels, labels->names->pdata[label], GUINT_TO_POINTER(label));
	return label;
}

char *kerf_point_format(KerfPoint point, const KerfLabels *labels)
{
	return g_strconcat(kerf_point_get_kind(point) == KERF_POINT_RETURN ? "/" : "",
			   kerf_labels_get(labels, kerf_point_get_label(point)), NULL);
}

char *kerf_cause_format(uint64_t cause, const KerfLabels *labels)
{
	return g_strconcat(kerf_labels_get(labels, (uint32_t)cause), cause >> 32 ? ".." : "",
			   kerf_labels_get(labels, cause >> 32), NULL);
}
