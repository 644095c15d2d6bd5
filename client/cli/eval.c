/* erg eval. */
#include "client/cli/pipeline.h"
#include "client/cli/print.h"

int run_eval(const struct options *options)
{
    struct source source;
    struct printer printer = { 0 };
    int status = source_open(&source, options);
    if (!status)
        status = printer_create(&printer, &source);
    if (!status)
        status = run_pipeline(&source, &(struct consumer){ &printer, .wants_terms = true, .clashes = printer.clashes,
                                                           .print = print_answers });
    printer_free(&printer);
    source_close(&source);
    return status;
}
