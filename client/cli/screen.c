#include "client/cli/screen.h"

#include "client/cli/cli.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define ENTER "\033[?1049h\033[?25l" /* the alternate screen, with no cursor */
#define LEAVE "\033[?25h\033[?1049l"
#define CLEAR_ROW "\033[%d;1H\033[2K"

static sigset_t handled_signals(void)
{
    static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&set, numbers[i]);
    return set;
}

static void enter(struct screen *screen)
{
    screen->has_keys = tcgetattr(STDIN_FILENO, &screen->usual) == 0;
    if (screen->has_keys) {
        struct termios keys = screen->usual;
        keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        keys.c_cc[VMIN] = 1;
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    }
    fputs(ENTER, stdout);
}

/* A signal that is raised here has its usual effect. */
static void leave(const struct screen *screen, int signal_number)
{
    fputs(LEAVE, stdout);
    fflush(stdout);
    if (screen->has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &screen->usual);
    sigset_t handled = handled_signals();
    pthread_sigmask(SIG_UNBLOCK, &handled, NULL);
    if (signal_number)
        raise(signal_number);
    pthread_sigmask(SIG_BLOCK, &handled, NULL);
}

bool screen_is_possible(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && kind && strcmp(kind, "dumb") != 0;
}

int screen_open(struct screen *screen)
{
    static char buffer[1 << 16]; /* A view goes in one write, so that it does not flicker. */
    sigset_t handled = handled_signals();
    *screen = (struct screen){ .signals = signalfd(-1, &handled, SFD_CLOEXEC) };
    if (screen->signals < 0)
        return fail("cannot watch signals: %m");
    pthread_sigmask(SIG_BLOCK, &handled, NULL);
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    enter(screen);
    return 0;
}

void screen_close(const struct screen *screen)
{
    leave(screen, screen->ended_by);
    close(screen->signals);
}

/* A serial line has no size. */
static struct winsize screen_size(void)
{
    struct winsize size = { 0 };
    (void)ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_row && size.ws_col ? size : (struct winsize){ .ws_row = 24, .ws_col = 80 };
}

size_t screen_rows(void)
{
    return screen_size().ws_row;
}

/* A character is never wider than its bytes are many. */
static int bytes_that_fit(const char *line, int length, int columns)
{
    while (length > columns || (length > 0 && (line[length] & 0xc0) == 0x80))
        length--;
    return length;
}

void screen_show(const char *lines)
{
    struct winsize size = screen_size();
    for (int row = 1; row <= size.ws_row; row++) {
        int length = (int)strcspn(lines, "\n");
        bool cut = length > size.ws_col; /* Unmarked, half a number would pass for a whole one. */
        printf(CLEAR_ROW "%.*s%s", row, bytes_that_fit(lines, length, size.ws_col - cut), lines, cut ? ">" : "");
        lines += length + (lines[length] == '\n');
    }
    fflush(stdout);
}

static enum screen_event take_signal(struct screen *screen)
{
    struct signalfd_siginfo caught;
    if (read(screen->signals, &caught, sizeof caught) != sizeof caught || caught.ssi_signo == SIGWINCH)
        return SCREEN_STALE;
    if (caught.ssi_signo == SIGTSTP) {
        leave(screen, SIGTSTP);
        enter(screen);
        return SCREEN_STALE;
    }
    screen->ended_by = (int)caught.ssi_signo;
    return SCREEN_QUIT;
}

enum screen_event screen_wait(struct screen *screen, int input, int timeout_ms)
{
    enum { SIGNALS, KEYS, INPUT, WATCHED };
    struct pollfd watched[WATCHED] = {
        [SIGNALS] = { screen->signals, POLLIN, 0 },
        [KEYS] = { screen->has_keys ? STDIN_FILENO : -1, POLLIN, 0 },
        [INPUT] = { input, POLLIN, 0 },
    };
    (void)poll(watched, WATCHED, timeout_ms);
    char key = 0;
    if (watched[SIGNALS].revents)
        return take_signal(screen);
    if (watched[KEYS].revents && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q'))
        return SCREEN_QUIT;
    return watched[INPUT].revents ? SCREEN_INPUT : SCREEN_STALE;
}
