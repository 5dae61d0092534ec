#include "recording/source/source.h"

static void layout_free(gpointer data)
{
	KerfLayout *layout = data;

	kerf_field_free(layout->packet);
	kerf_field_free(layout->common);
	g_free(layout);
}

static void kind_free(gpointer data)
{
	KerfKind *kind = data;

	kerf_field_free(kind->context);
	kerf_field_free(kind->payload);
	g_free(kind->name);
	g_free(kind);
}

static void channel_free(gpointer channel)
{
	g_free(((KerfChannel *)channel)->name);
	g_free(channel);
}

static void setting_free(gpointer data)
{
	KerfSetting *setting = data;

	g_free(setting->name);
	g_free(setting->string);
	g_free(setting);
}

void *kerf_source_new(size_t size, const char *path)
{
	KerfSource *source = g_malloc0(size);

	source->path = g_strdup(path);
	source->layouts = g_ptr_array_new_with_free_func(layout_free);
	source->kinds = g_ptr_array_new_with_free_func(kind_free);
	source->channels = g_ptr_array_new_with_free_func(channel_free);
	source->settings = g_ptr_array_new_with_free_func(setting_free);
	source->notes = g_ptr_array_new_with_free_func(g_free);
	return source;
}

void kerf_source_free(KerfSource *source)
{
	if (!source)
		return;
	source->clear(source);
	g_ptr_array_unref(source->layouts);
	g_ptr_array_unref(source->kinds);
	g_ptr_array_unref(source->channels);
	g_ptr_array_unref(source->settings);
	g_ptr_array_unref(source->notes);
	g_free(source->path);
	g_free(source);
}

static void *keep(GPtrArray *array, const void *item, size_t size)
{
	g_ptr_array_add(array, g_memdup2(item, size));
	return array->pdata[array->len - 1];
}

static KerfField *empty_scope(void)
{
	return kerf_field_new(KERF_FIELD_STRUCT, "");
}

KerfLayout *kerf_source_add_layout(KerfSource *source, bool has_clock)
{
	KerfLayout layout = { source, has_clock, .packet = empty_scope(), .common = empty_scope() };

	return keep(source->layouts, &layout, sizeof(layout));
}

KerfKind *kerf_source_add_kind(KerfSource *source, const KerfLayout *layout, const char *name)
{
	KerfKind kind = { layout, g_strdup(name), -1, empty_scope(), empty_scope() };

	return keep(source->kinds, &kind, sizeof(kind));
}

KerfChannel *kerf_source_add_channel(KerfSource *source, const KerfLayout *layout, const char *name)
{
	KerfChannel channel = { .layout = layout, .name = g_strdup(name) };

	return keep(source->channels, &channel, sizeof(channel));
}

KerfSetting *kerf_source_add_setting(KerfSource *source, unsigned trace, const char *name)
{
	KerfSetting setting = { .trace = trace, .name = g_strdup(name) };

	return keep(source->settings, &setting, sizeof(setting));
}

void kerf_source_add_note(KerfSource *source, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *note = g_strdup_vprintf(format, args);
	va_end(args);

	if (!g_ptr_array_find_with_equal_func(source->notes, note, g_str_equal, NULL))
		g_ptr_array_add(source->notes, g_steal_pointer(&note));
}

const KerfField *kerf_kind_get_scope(const KerfKind *kind, KerfScope scope)
{
	const KerfField *scopes[] = { kind->layout->packet, kind->layout->common, kind->context,
				      kind->payload };

	return scopes[scope];
}

static const KerfLeaf *find_common(const KerfSourceEvent *event, const char *name,
				   KerfFieldKind kind)
{
	return kerf_field_find(event->kind->layout->common, event->leaves[KERF_SCOPE_COMMON], name,
			       kind);
}

static KerfAuthor find_author(const KerfSourceEvent *event)
{
	const KerfLeaf *stream = find_common(event, KERF_STREAM_FIELD, KERF_FIELD_STRING);

	return (KerfAuthor){
		.pid = find_common(event, "vpid", KERF_FIELD_SIGNED)
			       ?: find_common(event, "pid", KERF_FIELD_SIGNED),
		.tid = find_common(event, "vtid", KERF_FIELD_SIGNED)
			       ?: find_common(event, "tid", KERF_FIELD_SIGNED),
		.name = stream ?: find_common(event, "procname", KERF_FIELD_STRING),
		.is_stream = stream != NULL,
	};
}

/* Unless a member's size may vary, the author is in the same leaves of every event. */
static void remember_author(KerfLayout *layout, const KerfLeaf *leaves, KerfAuthor author)
{
	for (guint i = 0; i < layout->common->members->len; i++) {
		if (kerf_field_get_member(layout->common, i)->kind > KERF_FIELD_STRING)
			return;
	}
	layout->author.is_known = true;
	layout->author.is_stream = author.is_stream;
	layout->author.pid = author.pid ? author.pid - leaves : -1;
	layout->author.tid = author.tid ? author.tid - leaves : -1;
	layout->author.name = author.name ? author.name - leaves : -1;
}

KerfAuthor kerf_source_event_find_author(const KerfSourceEvent *event)
{
	KerfAuthor author = find_author(event);

	remember_author((KerfLayout *)event->kind->layout, event->leaves[KERF_SCOPE_COMMON],
			author);
	return author;
}

const char *kerf_author_get_name(KerfAuthor author, const KerfSourceEvent *event)
{
	if (author.name)
		return author.name->string;
	return author.tid ? NULL : event->channel->name;
}
