/* The whole terminal, taken over for a live view. */
#ifndef ERG_CLI_SCREEN_H
#define ERG_CLI_SCREEN_H

#include <stdbool.h>
#include <stddef.h>
#include <termios.h>

struct screen {
    int signals, ended_by; /* a signalfd, and the signal that ended the view, or 0 */
    bool has_keys;
    struct termios usual;
};

enum screen_event { SCREEN_STALE, SCREEN_INPUT, SCREEN_QUIT };

/* Whether standard output can be one. */
bool screen_is_possible(void);
/* Call it before any thread starts, as it blocks the signals that it handles. Returns an exit status. */
int screen_open(struct screen *screen);
/* Puts the terminal back as it was. If a signal ended the view, the process then dies of it. */
void screen_close(const struct screen *screen);

size_t screen_rows(void);
/* Replaces all that is shown with as much of the lines as fits. */
void screen_show(const char *lines);
/* Waits for `input` to be readable, for q or a signal to end the view, or for a reason to draw it again. */
enum screen_event screen_wait(struct screen *screen, int input, int timeout_ms);

#endif
