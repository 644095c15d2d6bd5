/* Running a driver to its end, on a lane that a handle opens when it first needs one for that use. */
#include "client/lib/handle.h"

#define PROGRESS_INTERVAL_NS (20 * ERG_NS_PER_MS)

struct watcher {
    const struct erg_watcher *user;
    int64_t next_ns;
};

static void report(struct watcher *watcher, struct erg_driver *driver)
{
    int64_t now = erg__now_ns();
    if (now < watcher->next_ns)
        return;
    watcher->next_ns = now + PROGRESS_INTERVAL_NS;
    driver->stop_asked |= watcher->user->progress(watcher->user->context, driver->share_done) != 0;
}

int erg__handle_drive(struct erg_handle *handle, enum erg_use use, struct erg_driver *driver,
                      const struct erg_watcher *watcher)
{
    struct erg_handle *side;
    int state = erg__handle_side(handle, use, &side);
    if (state) {
        driver->abandon(driver);
        return state;
    }
    struct watcher reports = { watcher, 0 };
    driver->stop_asked = false;
    while (!(state = driver->advance(driver, side->caller))) {
        if ((state = erg__handle_finish_oldest(side))) {
            driver->abandon(driver);
            return state;
        }
        if (watcher && watcher->progress)
            report(&reports, driver);
    }
    return ERG_MIN(state, 0);
}
