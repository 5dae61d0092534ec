/* Joining and leaving sessions in a program that is already running. */
#pragma once

#include <stdbool.h>

#include "wire/attach.h"

extern struct kerf_wire_control kerf_rt_control;

/* What every session needs. It calls libc, and does its work only once. */
bool kerf_rt_set_up(void);
