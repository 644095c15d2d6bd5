/* How the daemon uses malloc(): messages reuse the heap's pages, and a quiet daemon gives them back. */
#ifndef ERG_HEAP_H
#define ERG_HEAP_H

/* Call it before there is a second thread. */
void erg__heap_init(void);
/* For the control thread, where it may free much. Each call puts the trimming off. */
void erg__heap_trim_when_quiet(void);

#endif
