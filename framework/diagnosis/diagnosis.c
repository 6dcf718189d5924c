/* The parameters check and profile. */
#include "diagnosis/diagnosis.h"

#include "diagnosis/check/check.h"
#include "diagnosis/profile/profile.h"
#include "mca/param.h"

static bool checks, profiles;
static const char *profile;

WEFT_CORE_PARAMS({"check", WEFT_PARAM_BOOL, "false", &checks,
                  .help = "End the job at mistakes that would pass by luck"},
                 {"check_buffering", WEFT_PARAM_BOOL, "true", &weft_check_forces_sends,
                  .help = "Under check, make every send wait for its receive"},
                 {"check_portability", WEFT_PARAM_BOOL, "true", &weft_check_requires_portability,
                  .help = "Under check, report calls that Weft accepts but the standard forbids"},
                 {"profile", WEFT_PARAM_STRING, "", &profile,
                  .help = "End with a profile: table, or a file named *.html or *.json as well"})

int weft_diagnosis_prepare(void)
{
    profiles = *profile != '\0';
    return profiles ? weft_profile_prepare(profile) : WEFT_SUCCESS;
}

const weft_pml_ops *weft_diagnosis_pml(void)
{
    return checks ? &weft_check_pml : NULL;
}

void weft_diagnosis_start(void)
{
    if (checks)
        weft_check_start();
    if (profiles)
        weft_profile_start();
}

void weft_diagnosis_finalize(weft_comm *world, bool is_last)
{
    if (profiles)
        weft_profile_note_end();
    if (checks)
        weft_check_finalize(world, is_last);
    if (world)
        weft_diagnosis_stop();
}

void weft_diagnosis_stop(void)
{
    bool is_due = profiles;
    profiles = false;
    if (is_due)
        weft_profile_finish();
}
