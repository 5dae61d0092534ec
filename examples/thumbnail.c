/*
 * Makes a JPEG thumbnail of each PNG picture, with the stb libraries (Debian: libstb-dev).
 *
 *     cc -O2 -g thumbnail.c -o thumbnail -lm && ./thumbnail COPIES PICTURE...
 */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STB_IMAGE_WRITE_STATIC
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>

#define CHANNELS 3

/* Kept apart, as it would be in a program of many files. */
__attribute__((noinline)) int make_thumbnail(const char *path, int wanted_width)
{
	int width, height, wanted_height, is_done;
	unsigned char *picture = stbi_load(path, &width, &height, NULL, CHANNELS), *small;

	if (!picture)
		return 0;
	wanted_height = 1 + height * wanted_width / width;
	small = malloc((size_t)wanted_width * wanted_height * CHANNELS);
	is_done = small &&
		  stbir_resize_uint8(picture, width, height, 0, small, wanted_width, wanted_height,
				     0, CHANNELS) &&
		  stbi_write_jpg("thumbnail.jpg", wanted_width, wanted_height, CHANNELS, small, 90);
	free(small);
	stbi_image_free(picture);
	return is_done;
}

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++) {
		for (int copy = 1; copy <= atoi(argv[1]); copy++) {
			if (!make_thumbnail(argv[i], 40 * copy)) {
				fprintf(stderr, "cannot make a thumbnail of %s\n", argv[i]);
				return 1;
			}
		}
	}
	return 0;
}
