#include "stats/growth/pieces.h"

#include <gsl/gsl_math.h>

#include "stats/growth/choice.h"

#define MIN_HALF_SIZES 4
#define EXACT 1e-6

/* Two models must leave at most this share of one's error, and pass a penalty, as in a choice. */
#define MAX_ERROR_SHARE 0.8
#define SPLIT_PENALTY 20

/* Takes the first @sizes different x off @rest. */
static KerfData take(KerfData *rest, size_t sizes)
{
	KerfData piece = { rest->at, 0 };

	for (; piece.count < rest->count && sizes; piece.count++)
		sizes -= piece.count + 1 == rest->count ||
			 piece.at[piece.count + 1].x != piece.at[piece.count].x;
	*rest = (KerfData){ rest->at + piece.count, rest->count - piece.count };
	return piece;
}

size_t kerf_pieces_cut_evenly(KerfData data, size_t count, KerfData pieces[KERF_MAX_PIECES])
{
	size_t sizes = kerf_data_count_sizes(data);

	count = GSL_MAX(1, GSL_MIN(GSL_MIN(count, KERF_MAX_PIECES), sizes / KERF_MODEL_MIN_POINTS));
	for (size_t i = 0; i < count; i++)
		pieces[i] = take(&data, sizes / count + (i < sizes % count));
	return count;
}

/* Of all the points together. Infinite if no model can be fitted. */
static double sum_errors(KerfData data, unsigned models)
{
	KerfChoice choice;

	return kerf_choice_make(data, models, &choice)
		       ? fmax(choice.error, EXACT) * (double)data.count
		       : INFINITY;
}

static bool gains_by_split(KerfData left, KerfData right, unsigned models)
{
	KerfData whole = { left.at, left.count + right.count };
	double share =
		(sum_errors(left, models) + sum_errors(right, models)) / sum_errors(whole, models);

	return share < MAX_ERROR_SHARE && -2 * (double)whole.count * log(share) > SPLIT_PENALTY;
}

static size_t halve(KerfData data, unsigned models, KerfData *pieces, size_t room)
{
	size_t sizes = kerf_data_count_sizes(data), count;
	KerfData right = data, left = take(&right, sizes / 2);

	if (room < 2 || sizes < 2 * MIN_HALF_SIZES || !gains_by_split(left, right, models)) {
		*pieces = data;
		return 1;
	}
	count = halve(left, models, pieces, room / 2);
	return count + halve(right, models, pieces + count, room / 2);
}

size_t kerf_pieces_bisect(KerfData data, unsigned models, KerfData pieces[KERF_MAX_PIECES])
{
	size_t count = halve(data, models, pieces, KERF_MAX_PIECES), kept = 1;

	/* Closing in on a break also cuts up the ranges on either side of it. */
	for (size_t i = 1; i < count; i++) {
		if (gains_by_split(pieces[kept - 1], pieces[i], models))
			pieces[kept++] = pieces[i];
		else
			pieces[kept - 1].count += pieces[i].count;
	}
	return kept;
}
