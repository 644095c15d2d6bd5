#ifndef ERG_LIB_INSTALLED_H
#define ERG_LIB_INSTALLED_H

/* The path of the ergd that was installed with this library. It is empty in one that was not installed. */
extern const char erg__installed_daemon[];

#endif
