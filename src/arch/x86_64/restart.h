/* What an interrupted system call holds as its result. Only a tracer ever sees these. */
#pragma once

enum {
	ERESTARTSYS = 512,
	ERESTARTNOINTR = 513,
	ERESTARTNOHAND = 514, /* start again, or fail with EINTR if a handler runs */
	ERESTART_RESTARTBLOCK = 516,
};
