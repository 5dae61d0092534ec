/*
 * Two workers parse documents and add them to one index. Parsing takes the most CPU time, but the
 * workers take turns at the index, and that is what holds them up.
 *
 *     cc -O2 -g -pthread search_index.c -o search_index
 *     kerf advise -- ./search_index [DOCUMENTS]
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* How much each function does. Halve one with -D, to see what that really gains. */
#ifndef TEXT_WORDS
#define TEXT_WORDS 450000
#endif
#ifndef TOPICS
#define TOPICS 1024
#endif
#ifndef POSTING_STEPS
#define POSTING_STEPS 190000
#endif
#ifndef JOURNAL_STEPS
#define JOURNAL_STEPS 190000
#endif

#define MAX_TOPICS 1024
#define MAX_FEATURES 1024

/* They stay functions, as they would in a program of many files. */
#define APART __attribute__((noinline))

int topic_count = TOPICS, feature_count = MAX_FEATURES;

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static cpu_set_t cpus;
static atomic_long documents_left;
static uint8_t topics[MAX_TOPICS][MAX_FEATURES];
static uint64_t postings[MAX_TOPICS], journal;

/* Each step needs the last one's result, so no compiler can do much for a loop of these. */
static inline uint64_t mix(uint64_t state)
{
	return (state ^ state >> 29) * 0x9e3779b97f4a7c15u + 1;
}

APART uint64_t parse(uint64_t text, uint8_t *features)
{
	for (unsigned i = 0; i < TEXT_WORDS; i++) {
		text = mix(text);
		features[i % MAX_FEATURES] = (uint8_t)(text >> 56);
	}
	return text;
}

APART int find_topic(const uint8_t *features)
{
	int nearest = 0, least = INT32_MAX;

	for (int topic = 0; topic < topic_count; topic++) {
		int distance = 0;

		for (int i = 0; i < feature_count; i++)
			distance += abs(features[i] - topics[topic][i]);
		nearest = distance < least ? topic : nearest;
		least = distance < least ? distance : least;
	}
	return nearest;
}

APART void add_postings(int topic, uint64_t digest)
{
	for (unsigned i = 0; i < POSTING_STEPS; i++)
		digest = mix(digest);
	postings[topic] += digest;
}

APART void write_journal(uint64_t digest)
{
	for (unsigned i = 0; i < JOURNAL_STEPS; i++)
		digest = mix(digest);
	journal += digest;
}

/* Left alone, a scheduler may keep threads that wake each other on one CPU. */
static void take_cpu(long worker)
{
	cpu_set_t own;

	CPU_ZERO(&own);
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && !worker--)
			CPU_SET(cpu, &own);
	sched_setaffinity(0, sizeof(own), &own);
}

static void *work(void *worker)
{
	uint8_t features[MAX_FEATURES];

	take_cpu((long)worker);
	for (long document; (document = atomic_fetch_sub(&documents_left, 1)) > 0;) {
		uint64_t digest = parse((uint64_t)document, features);

		pthread_mutex_lock(&index_lock);
		add_postings(find_topic(features), digest);
		write_journal(digest);
		pthread_mutex_unlock(&index_lock);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	uint64_t sum = 0;
	pthread_t other;

	documents_left = argc > 1 ? atol(argv[1]) : 600;
	for (int i = 0; i < MAX_TOPICS * MAX_FEATURES; i++)
		topics[i / MAX_FEATURES][i % MAX_FEATURES] = (uint8_t)((sum = mix(sum)) >> 56);
	sched_getaffinity(0, sizeof(cpus), &cpus);
	if (pthread_create(&other, NULL, work, (void *)1))
		return 1;
	work(NULL);
	pthread_join(other, NULL);
	for (int topic = 0; topic < MAX_TOPICS; topic++)
		sum += postings[topic] * (uint64_t)(topic + 1);
	printf("index %016llx\n", (unsigned long long)sum + journal);
	return 0;
}
