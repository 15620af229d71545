/* The app's executable, which must be a real program to be signed. It hands over to bin/trialtool. */
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **words) {
    char self[PATH_MAX], command[PATH_MAX + 32];
    if (count > 0 && realpath(words[0], self)) {
        snprintf(command, sizeof command, "%s/../Resources/bin/trialtool", dirname(self));
        words[0] = command;
        execv(command, words);
    }
    perror("trialtool cannot start");
    return 1;
}
