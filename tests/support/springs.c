#include "tests/support/springs.h"

#include <poll.h>

static double stretch_of(size_t frames, size_t frame)
{
    return (double)(1 + (frames + frame) % 97) / 64;
}

struct erg_request spring_request(size_t frames)
{
    double *positions = allocate(6 * frames, sizeof(double));
    for (size_t frame = 0; frame < frames; frame++)
        positions[6 * frame + 3] = 1 + stretch_of(frames, frame);
    return (struct erg_request){ frames, positions, .energies = allocate(frames, sizeof(double)) };
}

void assert_answered_up_to(const struct erg_request *request, size_t frames)
{
    for (size_t frame = 0; frame < frames; frame++) {
        double stretch = stretch_of(request->frames, frame);
        assert_near(request->energies[frame], SPRING_ENERGY * stretch * stretch, 1e-6);
    }
}

void assert_answered(const struct erg_request *request)
{
    assert_answered_up_to(request, request->frames);
}

int poll_to_end(erg_handle *handle, int descriptor)
{
    int state;
    while ((state = erg_poll(handle)) == 0)
        require(poll(&(struct pollfd){ .fd = descriptor, .events = POLLIN }, 1, -1) == 1);
    return state;
}
