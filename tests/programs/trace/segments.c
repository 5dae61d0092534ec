/* Link it with the section "far" at an address of its own. */
__asm__(".macro entered name, from, section\n"
	".pushsection \\section, \"ax\"\n"
	".type \\name, @function\n"
	"\\name: xor %edi, %edi\n"
	"1: lea 7(%rdi), %eax\n"
	"ret\n"
	".size \\name, . - \\name\n"
	".section \\from, \"ax\"\n"
	"into_\\name: jmp 1b\n"
	".popsection\n"
	".endm\n"
	"entered t_entered_near, far, .text\n"
	"entered t_entered_far, .text, far\n");

int into_t_entered_near(int value);
int into_t_entered_far(int value);

__attribute__((noipa, section("far"))) int t_far(int value)
{
	return value * 1000003 + 1;
}

__attribute__((noipa)) int t_near(int value)
{
	return t_far(value + 1) - t_far(value) - 1000003;
}

int main(void)
{
	return t_near(1) + into_t_entered_near(1) - into_t_entered_far(1);
}
