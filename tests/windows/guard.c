/* A guard for Claude Code that refuses `rm -rf`, and says which arguments it got. */
#include <stdio.h>
#include <string.h>
#include <windows.h>

int main(int count, char **words) {
  static char event[65536];
  if (count == 2 && strcmp(words[1], "--linger") == 0) {
    /* Nobody can remove the file for as long as this process lives. */
    fopen("lingering", "w");
    Sleep(60000);
    return 0;
  }
  fread(event, 1, sizeof event - 1, stdin);
  if (strstr(event, "hang")) {
    char own[MAX_PATH], line[] = "guard --linger";
    STARTUPINFOA start = {.cb = sizeof start};
    PROCESS_INFORMATION child;
    GetModuleFileNameA(NULL, own, sizeof own);
    CreateProcessA(own, line, NULL, NULL, FALSE, 0, NULL, NULL, &start, &child);
    Sleep(60000);
  }
  if (!strstr(event, "rm -rf")) return 0;
  fputs("refused", stderr);
  for (int index = 1; index < count; index++) fprintf(stderr, " <%s>", words[index]);
  return 2;
}
