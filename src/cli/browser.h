#pragma once

/* Starts $BROWSER, or else xdg-open, on the file @path, and does not wait. Warns if it cannot. */
void kerf_browser_open(const char *path);
